// Runs a file's root functions, and gathers records into sites.
#pragma once

#include "plugin/host/Interpreter.h"

#include <map>

namespace gpufeat::sites {

/// Runs `main`, and then whatever can launch and was not reached from it.
/// Gives the functions that it started from.
FunctionSet runRoots(Interpreter &in);

class SiteCollector {
public:
  explicit SiteCollector(Interpreter &in) : in(in), terms(in.terms) {}

  /// `blank` has the site's kernel and place. Without a record it never runs.
  void add(const LaunchSite &blank, const Record *record);
  /// `record` is what reaches the copy.
  void add(const CopySite &blank, const Record &record, Term bytes);
  void add(const LibraryCall &blank, const Record &record);
  /// All in source order.
  std::vector<LibraryCall> takeLibraryCalls();
  std::vector<LaunchSite> takeLaunches();
  std::vector<CopySite> takeCopies();

private:
  template <class Site> struct Entry {
    Site site;
    Substitution copied;
  };

  std::vector<HostBranch> branchesOf(const Record &record);
  /// Makes a term of the interpreter one of the entry's site.
  template <class Site> void copyOut(Term &term, Entry<Site> &entry);
  template <class Site>
  HostPath controlOf(const Record &record, Entry<Site> &entry);
  Term withoutRefutedDefaults(Term term);

  Interpreter &in;
  Terms &terms;
  std::map<std::pair<SourceLocation, std::string>, Entry<LaunchSite>> launches;
  std::map<std::pair<SourceLocation, CopyRoute>, Entry<CopySite>> copies;
  std::map<std::pair<SourceLocation, std::string>, Entry<LibraryCall>>
      libraryCalls;
  Substitution withoutRefuted;
};

} // namespace gpufeat::sites
