// What the program asked for, from CUPTI's callbacks on the driver's functions.
#pragma once

#include "runtime/recorder/Graphs.h"
#include "runtime/recorder/Sampler.h"

#include <cupti.h>

#include <optional>

namespace gpufeat::recorder {

/// Logs the arguments of launches and of graphs' kernels.
class CallObserver {
public:
  CallObserver(Log &log, const char *kernelsToSample);

  static CUptiResult enable(CUpti_SubscriberHandle subscriber);
  void observe(CUpti_CallbackDomain domain, CUpti_CallbackId id,
               const void *data);

private:
  void observeResource(CUpti_CallbackId id, const CUpti_ResourceData &data);

  Log &log;
  ArgumentReader arguments;
  GraphObserver graphs{log, arguments};
  std::optional<Sampler> sampler;
};

} // namespace gpufeat::recorder
