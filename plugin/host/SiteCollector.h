// Runs a file's root functions, and gathers records into launch sites.
#pragma once

#include "plugin/host/Interpreter.h"

#include <map>

namespace gpufeat::sites {

/// Runs `main`, and then whatever can launch and was not reached from it.
void runRoots(Interpreter &in);

class SiteCollector {
public:
  explicit SiteCollector(Interpreter &in) : in(in), terms(in.terms) {}

  /// `blank` has the site's kernel and place. Without a record it never runs.
  void add(const LaunchSite &blank, const Record *record);
  /// In source order.
  std::vector<LaunchSite> take();

private:
  struct Entry {
    LaunchSite site;
    Substitution copied;
  };

  Term withoutRefutedDefaults(Term term);

  Interpreter &in;
  Terms &terms;
  std::map<std::pair<SourceLocation, std::string>, Entry> entries;
  Substitution withoutRefuted;
};

} // namespace gpufeat::sites
