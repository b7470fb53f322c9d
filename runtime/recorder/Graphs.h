// Follows the arguments of graphs' kernels, which start without a launch call.
#pragma once

#include "runtime/log/Log.h"
#include "runtime/recorder/Arguments.h"

#include <cupti.h>

namespace gpufeat::recorder {

class GraphObserver {
public:
  GraphObserver(Log &log, ArgumentReader &arguments)
      : log(log), arguments(arguments) {}

  /// Enables nothing where CUPTI is too old to report every change of a node:
  /// arguments are then unknown, rather than stale.
  static void enable(CUpti_SubscriberHandle subscriber);

  static void observeNode(CUpti_CallbackId id, const CUpti_ResourceData &data);
  void observeCall(CUpti_CallbackId id, const CUpti_CallbackData &call);

private:
  Log &log;
  ArgumentReader &arguments;
};

} // namespace gpufeat::recorder
