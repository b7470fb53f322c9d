// Every numeric feature, once: X(field, name, unit, description).
//
// Amounts are totals over the grid, from cold caches. A feature whose unit is
// "ratio" is an input of the trees.
#pragma once

// clang-format off
#define GPUFEAT_FEATURES(X) \
  X(blocks, "blocks", "blocks", "Thread blocks in the grid") \
  X(threadsPerBlock, "threads_per_block", "threads", "Threads in a block") \
  X(warpsPerBlock, "warps_per_block", "warps", "Warps in a block") \
  X(registers, "registers_per_thread", "registers", "From the cubin") \
  X(sharedBytes, "shared_bytes_per_block", "bytes", "Static and dynamic shared memory") \
  X(stackBytes, "stack_bytes", "bytes", "Local arrays and spills of one thread") \
  X(codeInstructions, "code_instructions", "instructions", "Size of the kernel's machine code") \
  X(hotInstructions, "hot_instructions", "instructions", "The part of that code which runs") \
  X(blocksPerSm, "blocks_per_sm", "blocks", "Blocks that fit a multiprocessor at once") \
  X(occupancy, "occupancy_percent", "percent", "Warps that fit a multiprocessor, of its most") \
  X(achievedOccupancy, "achieved_occupancy_percent", "percent", "Warps on a busy multiprocessor on average, of its most") \
  X(waves, "waves", "ratio", "Blocks over those that the GPU holds at once") \
  X(residentWarps, "resident_warps", "ratio", "Warps on a multiprocessor in a full wave") \
  X(residentBlocks, "resident_blocks", "ratio", "Blocks on a multiprocessor in a full wave") \
  X(warpInstructions, "warp_instructions", "instructions", "Machine instructions, counted for each warp") \
  X(threadInstructions, "thread_instructions", "instructions", "The same, counted for each active thread") \
  X(fmaInstructions, "fma_pipe_instructions", "instructions", "FP32 arithmetic, integer multiplication and half arithmetic") \
  X(multiplyInstructions, "multiply_instructions", "instructions", "Of those, integer multiplications") \
  X(wideMultiplies, "wide_multiply_instructions", "instructions", "Of the latter, those with a 64-bit product") \
  X(halfInstructions, "half_instructions", "instructions", "Of those, half arithmetic") \
  X(aluInstructions, "alu_pipe_instructions", "instructions", "Integer addition, logic, comparison and selection") \
  X(fp64Instructions, "fp64_pipe_instructions", "instructions", "FP64 arithmetic") \
  X(xuInstructions, "xu_pipe_instructions", "instructions", "Special functions, conversions and bit counts") \
  X(lsuInstructions, "lsu_pipe_instructions", "instructions", "Loads, stores, atomics and shuffles") \
  X(tensorInstructions, "tensor_instructions", "instructions", "Tensor-core operations") \
  X(branchInstructions, "branch_instructions", "instructions", "Branches and calls") \
  X(fp32Flops, "fp32_flops", "flops", "An FMA counts as two") \
  X(fp64Flops, "fp64_flops", "flops", "An FMA counts as two") \
  X(halfFlops, "fp16_flops", "flops", "Half and bfloat16, outside the tensor cores") \
  X(tensorFlops, "tensor_flops", "flops", "Scaled to the rate of FP16 factors") \
  X(globalLoadRequests, "global_load_requests", "requests", "One for each warp and load") \
  X(globalStoreRequests, "global_store_requests", "requests", "One for each warp and store") \
  X(globalLoadSectors, "global_load_sectors", "sectors", "32-byte sectors that loads ask of L1") \
  X(globalStoreSectors, "global_store_sectors", "sectors", "32-byte sectors that stores send to L1") \
  X(globalLines, "global_lines", "lines", "128-byte lines that loads and stores look up in L1") \
  X(globalWavefronts, "global_wavefronts", "wavefronts", "Their passes through L1's data banks") \
  X(storeLines, "global_store_lines", "lines", "Lines that stores send to L2") \
  X(partialStoreSectors, "partial_store_sectors", "sectors", "Sectors that a store fills only in part") \
  X(sharedRequests, "shared_requests", "requests", "Shared-memory loads, stores and atomics") \
  X(sharedWavefronts, "shared_wavefronts", "wavefronts", "Passes through the banks, as the counter has it: with shuffles, barriers and reads of thread ids") \
  X(sharedPasses, "shared_passes", "wavefronts", "Of those, the passes of loads, stores and atomics") \
  X(bankConflicts, "shared_bank_conflicts", "wavefronts", "Passes beyond those that the access width needs") \
  X(shuffles, "shuffles", "instructions", "Shuffles and other exchanges within a warp") \
  X(localRequests, "local_requests", "requests", "Local-memory loads and stores, spills included") \
  X(localLines, "local_lines", "lines", "Lines that those look up in L1") \
  X(localStoreSectors, "local_store_sectors", "sectors", "Sectors stored to local memory") \
  X(localMissSectors, "local_miss_sectors", "sectors", "Sectors of local memory that L1 has to fetch") \
  X(localDramBytes, "local_dram_bytes", "bytes", "Local memory that passes on to DRAM") \
  X(constantPasses, "constant_passes", "passes", "Distinct addresses in constant loads with a computed address") \
  X(constantMisses, "constant_misses", "lines", "Lines that the first constant cache has to fetch") \
  X(textureRequests, "texture_requests", "requests", "Texture fetches") \
  X(atomicRequests, "global_atomic_requests", "requests", "Atomics on global memory") \
  X(atomicSectors, "global_atomic_sectors", "sectors", "Their sectors, again for each lane that collides") \
  X(contendedAtomics, "contended_atomics", "updates", "Passes of atomics and stores that queue at one slice of L2") \
  X(contendedFloatAtomics, "contended_float_atomics", "updates", "The same, for floating point") \
  X(retryRounds, "retry_rounds", "waits", "Round trips to L2 that follow each other at one address, for a lock or a compare-and-swap loop") \
  X(sharedAtomicPasses, "shared_atomic_passes", "wavefronts", "Passes of integer atomics on shared memory") \
  X(sharedSwapPasses, "shared_swap_passes", "wavefronts", "Passes of the compare-and-swap loops of float atomics there") \
  X(barriers, "barriers", "instructions", "Block-wide barriers, counted for each warp") \
  X(fences, "fences", "instructions", "Device-wide and system-wide fences") \
  X(systemFences, "system_fences", "instructions", "Of those, the system-wide") \
  X(divergentBranches, "divergent_branches", "instructions", "Branches that split a warp") \
  X(l1MissSectors, "l1_miss_sectors", "sectors", "Reads that L1 cannot serve") \
  X(l2ReadSectors, "l2_read_sectors", "sectors", "Those that reach L2, once the same requests of neighbours are joined") \
  X(l2ReadLines, "l2_read_lines", "lines", "The requests that carry them") \
  X(l2WriteSectors, "l2_write_sectors", "sectors", "Writes that pass from L1 to L2") \
  X(dramReadBytes, "dram_read_bytes", "bytes", "Read from DRAM, code and constants included") \
  X(dramWriteBytes, "dram_write_bytes", "bytes", "Written to DRAM, without what is still in L2 at the end") \
  X(dramRereadBytes, "dram_reread_bytes", "bytes", "Read from DRAM more than once") \
  X(dramRewriteBytes, "dram_rewrite_bytes", "bytes", "Written to DRAM more than once") \
  X(hostReadBytes, "host_read_bytes", "bytes", "Of what is read from memory, that from the host's") \
  X(hostWriteBytes, "host_write_bytes", "bytes", "Written to the host's memory") \
  X(readGapBytes, "read_gap_bytes", "bytes", "The unread rest of the lines that are read first") \
  X(writeGapBytes, "write_gap_bytes", "bytes", "The unwritten rest of the lines that are written") \
  X(rereadGapBytes, "reread_gap_bytes", "bytes", "The same for lines that are read again") \
  X(rewriteGapBytes, "rewrite_gap_bytes", "bytes", "The same for lines that are written again") \
  X(l2RoomBytes, "l2_room_bytes", "bytes", "The footprint in whole lines") \
  X(footprintBytes, "footprint_bytes", "bytes", "Distinct global memory that the grid touches") \
  X(readFootprintBytes, "read_footprint_bytes", "bytes", "Of that, what is read before it is written") \
  X(writeFootprintBytes, "write_footprint_bytes", "bytes", "Of that, what is written") \
  X(sharedFootprintBytes, "reused_footprint_bytes", "bytes", "Of that, what several blocks read") \
  X(partlyWrittenBytes, "partly_written_bytes", "bytes", "Of that, sectors that are written only in part") \
  X(waveFootprintBytes, "wave_footprint_bytes", "bytes", "Distinct memory that one wave touches") \
  X(blockFootprintBytes, "block_footprint_bytes", "bytes", "Distinct memory that one block touches") \
  X(latencyCycles, "latency_cycles", "cycles", "A block's slowest warp on its own, if every load hits in L1") \
  X(l2Waits, "l2_waits", "waits", "Times that this warp waits for L2 or further") \
  X(firstDramWaits, "first_dram_waits", "waits", "Of those, for data that nothing has read before") \
  X(repeatDramWaits, "repeat_dram_waits", "waits", "Of those, for data that has left L2 again") \
  X(warpBarriers, "barrier_waits", "waits", "Barriers that this warp passes") \
  X(sleepNs, "sleep_ns", "ns", "Time that a warp of a block sleeps") \
  X(blockImbalance, "block_imbalance", "ratio", "Work of the busiest block over the mean") \
  X(latencyImbalance, "latency_imbalance", "ratio", "Latency of the slowest block over the mean") \
  X(warpImbalance, "warp_imbalance", "ratio", "Latency of a block's slowest warp over that of its mean warp") \
  X(laneUse, "lane_use", "ratio", "Share of the lanes that are active") \
  X(loadCoalescing, "load_coalescing", "ratio", "Bytes that loads need over those in their sectors") \
  X(storeCoalescing, "store_coalescing", "ratio", "The same for stores") \
  X(linesPerRequest, "lines_per_request", "ratio", "Lines that a global request touches") \
  X(l1HitShare, "l1_hit_share", "ratio", "Share of loaded sectors that L1 serves") \
  X(l2HitShare, "l2_hit_share", "ratio", "Share of the others that L2 serves") \
  X(l2Pressure, "l2_pressure", "ratio", "Footprint over the usable size of L2") \
  X(l1Pressure, "l1_pressure", "ratio", "Footprint of the resident blocks over the size of L1") \
  X(lineUse, "line_use", "ratio", "Share of its lines that a block touches") \
  X(codePressure, "code_pressure", "ratio", "Code that runs over the size of the instruction cache") \
  X(writeShare, "write_share", "ratio", "Share of the footprint's traffic that is writes") \
  X(loadsPerWait, "loads_per_wait", "ratio", "Loads that are in flight together") \
  X(instructionsPerWarp, "instructions_per_warp", "ratio", "Machine instructions of the mean warp") \
  X(cyclesPerInstruction, "cycles_per_instruction", "ratio", "Of a warp on its own, if every load hits in L1") \
  X(fmaShare, "fma_share", "ratio", "Share of the instructions in the FMA pipe") \
  X(aluShare, "alu_share", "ratio", "Share of the instructions in the ALU pipe") \
  X(lsuShare, "lsu_share", "ratio", "Share of the instructions in the LSU pipe") \
  X(sectorsPerWarp, "sectors_per_warp", "ratio", "Sectors that the mean warp moves between L1 and L2") \
  X(reusedShare, "reused_share", "ratio", "Share of the footprint that several blocks read") \
  X(partialStoreShare, "partial_store_share", "ratio", "Share of the sectors sent to L2 that are filled only in part") \
  X(barrierShare, "barrier_share", "ratio", "Barriers among the instructions") \
  X(branchShare, "branch_share", "ratio", "Branches among the instructions") \
  X(divergentShare, "divergent_share", "ratio", "Branches that split a warp, among the instructions") \
  X(matchedShare, "matched_share", "ratio", "Share of the instructions whose count the machine code confirms") \
  X(dataLoopShare, "data_loop_share", "ratio", "Share of the instructions in loops whose length depends on data") \
  X(dataBranchShare, "data_branch_share", "ratio", "Share of the code that branches on data decide about") \
  X(dataUntakenShare, "data_untaken_share", "ratio", "Of that code, the share that was assumed not to run") \
  X(dataAccessShare, "data_access_share", "ratio", "Share of the global sectors whose address depends on data") \
  X(dataGuessShare, "data_guess_share", "ratio", "Share of the instructions in loops whose length is a mere guess")
// clang-format on
