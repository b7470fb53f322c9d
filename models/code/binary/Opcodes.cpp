#include "models/code/binary/Opcodes.h"

#include "models/base/Text.h"

#include <charconv>

namespace gpufeat {
namespace {

using enum MachineKind;

/// A later group overrides an earlier one.
struct Group {
  MachineKind kind;
  std::string_view opcodes; ///< Each name, and its numbers in hexadecimal.
  unsigned firstArchitecture = 0, lastArchitecture = ~0U;
};

// Left out, and so unknown: what only graphics shaders use.
constexpr Group kGroups[] = {
    {Fp32, "FMUL=20 FADD=21 FFMA=23"},
    {Fp32, "FFMA2=49 FMUL2=4a FADD2=4b", 100, 119},
    {Multiply, "IMAD=24,25,27 IDP=26"},
    {Integer,
     "MOV=2 P2R=3 R2P=4 CS2R=5 VOTE=6 SEL=7 FSEL=8 FMNMX=9 FSET=a FSETP=b "
     "ISETP=c VIMNMX3=f IADD3=10 LEA=11 LOP3=12 IABS=13 VABSDIFF=14 "
     "VABSDIFF4=15 PRMT=16 IMNMX=17 SHF=19 SGXT=1a BMSK=1b PLOP3=1c,1d,1e,1f "
     "FSWZADD=22 ELECT=2f HSET2=33 HSETP2=34 I2I=38 I2IP=39 F2FP=3e "
     "HMNMX2=40 F2IP=43 I2FP=45 VIADDMNMX=46 VHMNMX=47 VIMNMX=48 FMNMX3=76"},
    {Integer, "VIADD=36", 90},
    {Integer, "IADD=35", 100},
    {Fp64, "DMUL=28 DADD=29 DSETP=2a DFMA=2b"},
    {Half, "HADD2=30 HFMA2=31 HMUL2=32 QFMA4=7b QMUL4=7c QADD4=7d"},
    {Half, "HFMA2=35", 0, 99},
    {Special,
     "FLO=100 BREV=101 F2F=104,110 F2I=105,111 I2F=106,112 FRND=107,113 "
     "MUFU=108 POPC=109"},
    {Tensor,
     "IMMA=37 HMMA=3c BMMA=3d DMMA=3f QMMA=7a OMMA=7f UTCHMMA=1ea HGMMA=1f0 "
     "IGMMA=1f1 BGMMA=1f2 QGMMA=1f3"},
    {Tensor, "HMMA=36", 0, 89},
    {Uniform,
     "UMOV=82 UP2UR=83 UR2UP=84 UIMNMX=85 VOTEU=86 USEL=87 UISETP=8c "
     "UIADD3=90,97 ULEA=91 ULOP3=92 UPRMT=96 USHF=99 USGXT=9a UBMSK=9b "
     "UPLOP3=9c,9d,9e,9f UIMAD=a4,a5,a6 ULDC=b8,b9,bb UF2FP=ba UCLEA=bc "
     "UFLO=bd UBREV=be UPOPC=bf R2UR=ca CS2UR=cb CREDUX=cc UVIRTCOUNT=4c"},
    {Uniform,
     "UVIADD=49 UVIMNMX=4a UIABS=4d UI2I=4e UI2IP=4f UFMNMX=50 UFSEL=51 "
     "UFSET=52 UFSETP=53 UFADD=54 UFFMA=55 UFMUL=56 UFRND=57 UF2IP=59 "
     "UI2F=5a UF2F=5b UF2I=5c UI2FP=5e",
     120},
    {ConstantLoad, "S2R=119 LDC=182 LDCU=1ac S2UR=1c3"},
    {GlobalLoad, "LDG=17e,181 LD=180 LDGSTS=1ae UTMALDG=1b4 UBLKCP=1ba"},
    {GlobalStore, "STG=17f,186 ST=185 UTMASTG=1b5 UTMAREDG=1b6 UBLKRED=1bb"},
    {SharedLoad, "LDSM=3b LDS=184"},
    {SharedStore, "STSM=44 STS=188 STAS=1bd"},
    {LocalLoad, "LDL=183"},
    {LocalStore, "STL=187"},
    {Atomic, "ATOM=18a,18b,1a2 ATOMS=18c,18d REDG=18e,1a6 ATOMG=1a3,1a8,1a9 "
             "LDGMC=1a4 REDAS=1be"},
    {Atomic, "RED=18e", 0, 89},
    {Texture,
     "TEX=160,161,162 TLD4=163,164,165 TLD=166,167,168 TMML=169,16a,16b "
     "TXD=16c,16d,16e TXQ=16f,170,171 SUATOM=193,194,195,196 "
     "SULD=197,198,199,19a SUST=19b,19c,19d,19e SURED=19f,1a0 SUQUERY=1b3"},
    {Shuffle, "MOVM=3a SHFL=189 MATCH=1a1 REDUX=1c4"},
    {Barrier, "BAR=11d"},
    {Branch, "BRA=147"},
    {Call, "CALL=143,144"},
    {Exit, "EXIT=14d RET=150"},
    {Other,
     "PMTRIG=1 PREEXIT=2d ACQBULK=2e ACQSHMINIT=77 FCHK=102 NOP=118 "
     "DEPBAR=11a ENDCOLLECTIVE=11b B2R=11c CCTL=13f,140,18f BSYNC=141 "
     "BREAK=142 BSSY=145 YIELD=146 WARPSYNC=148 BRX=149 JMP=14a JMX=14c "
     "LEPC=14e RPCMOV=152,153,154 BMOV=155,156,157 BRXU=158 JMXU=159 BPT=15c "
     "NANOSLEEP=15d WARPGROUPSET=15e CCTLL=190 CCTLT=191 MEMBAR=192 "
     "SYNCS=1a7,1b1,1b2 QSPC=1aa ERRBAR=1ab LDGDEPBAR=1af ARRIVES=1b0 "
     "UTMACMDFLUSH=1b7 UTMAPF=1b8 UTMACCTL=1b9 UBLKPF=1bc GETLMEMBASE=1c0 "
     "SETLMEMBASE=1c1 R2UR=1c2 WARPGROUP=1c5 FENCE=1c6 UCGABAR=1c7 "
     "USETMAXREG=1c8 USETSHMSZ=1c9 UGETNEXTWORKID=1ca UMEMSETS=1cb ULEPC=1ce "
     "UTCATOMSWS=1e3 UTCSHIFT=1e6 UTCCP=1e7 UTCBAR=1e9 STTM=1ed LDTM=1ee"}};

/// The architectures from which on some number has another meaning.
constexpr std::array<unsigned, 4> kGenerations{0, 90, 100, 120};

using Table = std::array<Opcode, kOpcodeMask + 1>;

Table tableOf(unsigned architecture) {
  Table table;
  for (const auto &[kind, opcodes, first, last] : kGroups)
    for (const std::string_view entry : splitWords(
             architecture >= first && architecture <= last ? opcodes : "",
             " ")) {
      const auto words = splitWords(entry, "=,");
      for (const std::string_view digits : std::span(words).subspan(1)) {
        unsigned number = 0;
        std::from_chars(digits.begin(), digits.end(), number, 16);
        table.at(number) = {words[0], kind};
      }
    }
  return table;
}

} // namespace

const Opcode &opcodeOf(unsigned bits, unsigned architecture) {
  static const auto kTables = [] {
    std::array<Table, kGenerations.size()> tables;
    std::ranges::transform(kGenerations, tables.begin(), tableOf);
    return tables;
  }();
  return kTables[std::ranges::upper_bound(kGenerations, architecture) -
                 kGenerations.begin() - 1][bits & kOpcodeMask];
}

} // namespace gpufeat
