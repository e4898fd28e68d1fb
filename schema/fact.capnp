# The schedulers' log. docs/protocol.md explains how facts merge.
@0xaf24f2598a9f0d9c;
$import "/capnp/c++.capnp".namespace("peergrid::wire");
using Job = import "job.capnp";

struct FactHead {
  enum Kind {
    led @0;
    enrolled @1;
    released @2;
    rows @3;       # body: packed Strings
    submitted @4;  # body: a packed JobSpec
    results @5;    # body: a packed ResultRun, or nothing if all failed with `error`
    lost @6;
    cancelled @7;
    retried @8;
    forgotten @9;
    excused @10;
    awaited @11;
    cleared @12;
    promoted @13;
    running @14;
    cancelledOutput @15;  # body: a packed ResultRun
  }
  kind @0 :Kind;
  job @1 :Text;
  epoch @2 :UInt64;
  stamp @3 :UInt64;
  generation @4 :UInt32;
  source @5 :UInt16;
  peer @6 :UInt64;
  tasks @7 :List(Job.Range);
  failed @8 :List(Job.Range);
  error @9 :Data;
  boot @10 :UInt64;
  causes @11 :List(Job.Cause);
  attempt @12 :UInt32;
  byCompleteLead @13 :Bool;
  writtenAtMicros @14 :Int64;
  busyMicros @15 :Int64;
}

struct Fact {
  number @0 :UInt64;
  head @1 :FactHead;
  body @2 :Data;
}

struct Mark {
  # All of a stream up to and including a number.
  stream @0 :UInt64;
  number @1 :UInt64;
}
