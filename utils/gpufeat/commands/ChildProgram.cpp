// Stands between a program and whoever started it: a shell, mpirun or Slurm.
#include "utils/gpufeat/commands/ChildProgram.h"

#include "models/base/Error.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpufeat {

int runProgram(std::vector<std::string> command) {
  std::vector<char *> arguments;
  for (std::string &word : command)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);

  sigset_t awaited, before;
  sigemptyset(&awaited);
  for (const int signal :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const auto childHandler = std::signal(SIGCHLD, SIG_DFL);

  int failure[2] = {};
  const pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
  int error = child < 0 ? errno : 0;
  if (child == 0) {
    // SIGKILL cannot be passed on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, childHandler);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    execvp(arguments[0], arguments.data());
    error = errno;
    _exit(write(failure[1], &error, sizeof error) < 0);
  }
  if (child < 0 ||
      (close(failure[1]), read(failure[0], &error, sizeof error) > 0))
    throw Error("cannot run {}: {}", command[0], std::strerror(error));
  close(failure[0]);

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t received{};
    // The terminal's signals reach the program by themselves.
    if (sigwaitinfo(&awaited, &received) > 0 && received.si_signo != SIGCHLD &&
        received.si_code != SI_KERNEL)
      kill(child, received.si_signo);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return status;
}

void exitLike(int waitStatus) {
  if (!WIFSIGNALED(waitStatus))
    std::exit(WEXITSTATUS(waitStatus));
  const rlimit noCore{0, 0}; // Ours would replace the program's.
  setrlimit(RLIMIT_CORE, &noCore);
  std::signal(WTERMSIG(waitStatus), SIG_DFL);
  std::raise(WTERMSIG(waitStatus));
  std::exit(128 + WTERMSIG(waitStatus));
}

} // namespace gpufeat
