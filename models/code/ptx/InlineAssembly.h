// Lowers one asm statement into the function that holds it.
#pragma once

#include "models/code/semantics/Builder.h"

namespace gpufeat {

/// `text` calls its operands `%operand0` and so on: its `outputs`, then its
/// inputs. An output starts as the value in `operands`; gives what they become.
/// It may add blocks. Text that cannot be read is marked as unmodelled.
Values lowerInlineAssembly(Builder &builder, std::string_view text,
                           const Values &operands, unsigned outputs);

} // namespace gpufeat
