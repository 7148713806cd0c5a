//! The words by which noise, failure and talk are recognised.

#[derive(Clone, Copy)]
pub(super) struct Words(&'static [&'static str]);

impl Words {
    /// In any case.
    pub(super) fn has(self, word: &str) -> bool {
        self.0.iter().any(|entry| entry.eq_ignore_ascii_case(word))
    }
}

pub(super) const TIME_UNITS: Words = Words(&[
    "ns", "us", "µs", "μs", "ms", "msec", "millis", "milliseconds", "s", "sec", "secs", "second",
    "seconds", "m", "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours",
]);

/// After these, a number only tells one run from another.
pub(super) const RUN_LABELS: Words = Words(&[
    "pid", "ppid", "pgid", "tid", "pids", "process", "thread", "goroutine", "duration", "elapsed",
    "took", "time", "timestamp", "seed", "port", "localhost",
]);

/// A number after one of these is noise only if the run failed: `job 7 done` is news.
pub(super) const RETRY_LABELS: Words = Words(&[
    "attempt", "retry", "try", "run", "job", "worker", "gw", "request", "session",
]);

/// These may stand between such a label and its number: `process group id: 7`.
pub(super) const LABEL_TAILS: Words = Words(&["id", "group", "ms", "s", "is", "was", "of"]);

pub(super) const CALENDAR: Words = Words(&[
    "mon", "tue", "wed", "thu", "fri", "sat", "sun", "jan", "feb", "mar", "apr", "may", "jun",
    "jul", "aug", "sep", "oct", "nov", "dec", "am", "pm",
]);

/// Test runners put these in the place of a duration, or beside one, from their second run on.
pub(super) const TIMING_ASIDES: Words = Words(&["cached", "estimated"]);

/// A build begins lines with these until its cache is warm.
pub(super) const WARMING_UP: Words = Words(&[
    "compiling", "checking", "downloading", "downloaded", "blocking", "locking",
]);

/// A number before one of these is an amount.
pub(super) const THINGS_COUNTED: Words = Words(&[
    "errors", "warnings", "failures", "problems", "tests", "rows", "files", "records", "items",
    "lines", "remaining", "left", "passed",
]);

/// A number before one of these is an amount, unless it follows a name: `worker 812 failed`.
pub(super) const OUTCOMES: Words = Words(&["failed", "failing"]);

/// Tools with which an agent keeps its own notes or asks the user, without `_` and `-`.
pub(super) const TALKING_TOOLS: Words = Words(&[
    "todo", "todowrite", "todoread", "writetodos", "updatetodos", "updatetodolist",
    "managetodolist", "updateplan", "taskcreate", "taskupdate", "tasklist", "taskget",
    "updatetopic", "savememory", "sequentialthinking", "enterplanmode", "exitplanmode", "askuser",
    "askuserquestion", "requestuserinput", "question",
]);

pub(super) const TROUBLE: Words = Words(&[
    "fail", "failed", "failure", "error", "err", "fatal", "panic", "panicked", "traceback",
    "exception", "assertionerror", "refused", "denied", "timeout", "killed", "aborted", "crashed",
    "segmentation", "failing", "unavailable", "unreachable",
]);

/// An error message and the input that it quotes may share these by chance.
pub(super) const COMMON: Words = Words(&[
    "a", "an", "and", "as", "at", "be", "by", "command", "could", "error", "file", "for", "found",
    "from", "if", "in", "is", "it", "no", "not", "of", "on", "or", "such", "string", "the", "this",
    "to", "was", "with",
]);

/// Before a word of trouble, these deny it.
pub(super) const NO: Words = Words(&["0", "no", "without"]);

/// After a word of trouble, these deny it.
pub(super) const NOTHING: Words = Words(&["0", "none", "null", "false"]);

/// Tools that wait for a job or read its output, without `_` and `-`.
pub(super) const POLLING_TOOLS: Words = Words(&[
    "bashoutput", "taskoutput", "agentoutput", "writestdin", "readbackgroundoutput",
    "listbackgroundprocesses", "job", "monitor", "poll", "sleep", "wait", "waitagent",
]);

/// Programs that let time pass.
pub(super) const WAITING_PROGRAMS: Words = Words(&["sleep", "start-sleep", "wait", "watch"]);

/// Programs that look at a job, when a command begins with them.
pub(super) const WATCHING_PROGRAMS: Words = Words(&["tail", "ps", "pgrep", "jobs", "squeue"]);

/// Tools and programs that print nothing when they find nothing, without `_` and `-`.
pub(super) const SEARCHES: Words = Words(&[
    "grep", "egrep", "rg", "ag", "find", "fd", "glob", "search", "grepsearch", "searchfiles",
]);

/// With one of these among its words, a command may change files.
pub(super) const WRITING: Words = Words(&[
    "tee", "patch", "apply_patch", "apply", "mv", "cp", "rm", "-delete", "-exec", "xargs",
]);

/// These change files when given `-i`.
pub(super) const STREAM_EDITORS: Words = Words(&["sed", "perl"]);

/// These may stand before a command's program.
pub(super) const SHELL_KEYWORDS: Words = Words(&["do", "then", "else", "if", "while", "until", "!"]);

/// A status says with these that a job is not over, whatever its exit code.
pub(super) const UNFINISHED: [&str; 7] = [
    "pending", "queued", "in progress", "in_progress", "not ready", "not finished", "still running",
];

/// In a short message from a call that succeeded, these say that a job is not over.
pub(super) const UNDER_WAY: Words = Words(&[
    "running", "waiting", "building", "starting", "processing", "deploying", "busy", "still", "yet",
]);

/// How a probe fails while the thing that it waits for is not there yet.
pub(super) const NOT_THERE: [&str; 7] = [
    "connect", "no such file", "not found", "unavailable", "unreachable", "timed out",
    "returned error",
];

/// How a search says that it found nothing.
pub(super) const NOTHING_FOUND: [&str; 4] = ["no match", "no files found", "no results", "found 0 "];
