# Jobs, their rows and their results.
@0xcf58d4b3e697de2f;
$import "/capnp/c++.capnp".namespace("peergrid::wire");

struct Range {
  # Task numbers from `begin` up to, not including, `end`.
  begin @0 :UInt64;
  end @1 :UInt64;
}

struct Strings {
  # Many short byte strings, back to back.
  ends @0 :List(UInt32);
  bytes @1 :Data;
}

struct Blob {
  # Bytes of any length: here, or in chunks on the caches. A chunk is named by its SHA-256.
  size @0 :UInt64;
  bytes @1 :Data;
  chunks @2 :List(Data);
  isIndexed @3 :Bool;  # those chunks hold the names of the real ones, back to back
}

struct Blobs {
  blobs @0 :List(Blob);
}

struct Entry {
  # Files travel as a bundle: a blob in which each has the length of its packed Entry (32 bits,
  # little-endian), that Entry, and then its `size` bytes, without those in `holes`.
  enum Kind {
    file @0;
    folder @1;
    link @2;  # its bytes are the target
    base @3;  # later paths lie below this one
    hardLink @4;  # its bytes are the path of an earlier file
    fifo @5;
  }
  kind @0 :Kind;
  mode @1 :UInt16;
  size @2 :UInt64;
  path @3 :Data;
  # The rest are described at `Entry` in framework/core/blob.hpp.
  hasModificationTime @4 :Bool;
  modificationNanos @5 :Int64;
  isSparse @6 :Bool;
  holes @7 :List(Range);
  extendedAttributes @8 :List(Data);
}

struct Library {
  name @0 :Data;
  platform @1 :Text;
  bundle @2 :Blob;
}

struct Source {
  # One factor of a job's rows. A range is never stored; the others are, as `rows` facts.
  enum Format {
    range @0;
    lines @1;
    json @2;
    cbor @3;
    cells @4;  # a row is its cells, with a NUL between them
  }
  format @0 :Format;
  count @1 :UInt64;
  first @2 :Int64;
  width @3 :UInt8;
  columns @4 :List(Data);  # of cells, or of a range that has a name
}

struct Resources {
  cpus @0 :UInt32;
  memory @1 :UInt64;
  gpus @2 :UInt32;
  named @3 :List(Named);
  maxTasks @4 :UInt32;

  struct Named {
    name @0 :Text;
    amount @1 :UInt64;
  }
}

struct Policy {
  # The fields are described at `Policy` in <peergrid/work.hpp>.
  timeoutMicros @0 :UInt64;
  retries @1 :UInt32;
  maxFailures @2 :UInt64;
  priority @3 :Int32;
  after @4 :List(Data);
  speculate @5 :Bool;
}

struct ProcessAttributes {
  umask @0 :UInt32;
  niceness @1 :Int32;
  maxStackBytes @2 :UInt64;
  maxCoreBytes @3 :UInt64;
  maxDescriptorCount @4 :UInt64;
}

struct JobSpec {
  enum Kind {
    program @0;
    shell @1;
    function @2;
    bash @3;
  }
  kind @0 :Kind;
  words @1 :List(Data);  # the argv, the script, or the function's name
  libraries @2 :List(Library);
  sources @3 :List(Source);
  env @4 :List(Data);
  cwd @5 :Data;
  owner @6 :Data;
  submittedAtMicros @7 :Int64;  # the submitter's wall clock; only ever displayed
  name @8 :Data;
  needs @9 :Resources;
  where @10 :Data;
  policy @11 :Policy;
  # The rest are described at `JobSpec` in framework/core/job.hpp.
  libraryHolder @12 :Text;
  inputs @13 :List(Blob);
  inputJobs @14 :List(Data);
  outputs @15 :List(Data);
  hasTaskInputs @16 :Bool;
  storedBytesPerTask @17 :UInt64;
  isPinned @18 :Bool;
  logsDependencies @19 :Bool;
  taskCwd @20 :Data;
  processAttributes @21 :ProcessAttributes;
}

struct Result {
  enum State {
    succeeded @0;
    failed @1;
    cancelled @2;
    waiting @3;
    running @4;
  }
  state @0 :State;
  exit @1 :Int16 = -1;
  attempts @2 :UInt32;
  micros @3 :UInt64;
  peer @4 :UInt64;
  output @5 :Data;  # stdout, or a function's value as CBOR
  errorOutput @6 :Data;
  error @7 :Data;
  cpuMicros @8 :UInt64;
  peakMemory @9 :UInt64;
  attachments @10 :Data;  # packed Blobs: a large output, a large errorOutput, and a bundle
}

struct Cause {
  error @0 :Data;
  lastWords @1 :Data;
  tasks @2 :List(Range);
}

struct ResultRun {
  # The results of consecutive tasks.
  first @0 :UInt64;
  results @1 :List(Result);
}

struct Batch {
  # Consecutive tasks of one job, each with a row from every stored source.
  job @0 :Text;
  spec @1 :Data;  # a packed JobSpec, unless the receiver has it
  generation @2 :UInt32;
  attempt @3 :UInt32;
  tasks @4 :Range;
  rows @5 :Strings;
  inputs @6 :Strings;  # for each task, packed Blobs
}
