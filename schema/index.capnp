# What the members of the index say to each other. docs/groups.md explains it.
@0xd1c7a93be25f4c61;

$import "/capnp/c++.capnp".namespace("peergrid::wire");

using Job = import "job.capnp";
using Members = import "member.capnp";

struct Stabilize {
  from @0 :Members.GroupRef;
  digest @1 :UInt64;  # of the receiver's successors, as the sender last heard them
}

struct Links {
  self @0 :Members.GroupRef;
  predecessor @1 :Members.GroupRef;  # before the sender was considered
  digest @2 :UInt64;
  successors @3 :List(Members.GroupRef);  # left out if the sender has them
}

struct Route {
  key @0 :UInt64;
  name @1 :Text;  # if the key is that of a group's name
}

struct Routed {
  self @0 :Members.GroupRef;
  owns @1 :Bool;
  owner @2 :Members.GroupRef;  # as far as its successors or aliases tell
  predecessor @3 :Members.GroupRef;
  closer @4 :List(Members.GroupRef);
}

struct Alias {
  name @0 :Text;
  heir @1 :Members.GroupRef;
}

struct Summary {
  # The fields are described in framework/index/summary.hpp.
  all @0 :List(Profile);
  idle @1 :List(Profile);
  places @2 :List(UInt64);
  idleSites @3 :List(UInt64);

  struct Profile {
    amounts @0 :List(Float32);
    traits @1 :List(UInt64);
  }
}

struct Branch {
  child @0 :Members.GroupRef;
  parentKey @1 :UInt64;
  summary @2 :Summary;  # left out if it has not changed
  children @3 :List(Members.GroupRef);
}

struct Adoption {
  parent @0 :Members.GroupRef;  # left out if the receiver is not the parent
  grandparent @1 :Members.GroupRef;
  lacksSummary @2 :Bool;
}

struct Demand {
  needs @0 :Job.Resources;
  where @1 :Data;
  platforms @2 :List(Data);
  timeoutMicros @3 :UInt64;
  site @4 :Text;
  refusers @5 :List(UInt64);
}

struct Stop {
  group @0 :Members.GroupRef;
  site @1 :Text;
  fits @2 :Bool;
  free @3 :UInt64;
  spare @4 :UInt64;
}

struct Visited {
  stop @0 :Stop;
  below @1 :List(Lead);
  above @2 :List(Members.GroupRef);  # the first, or the next if that one is silent

  struct Lead {
    group @0 :Members.GroupRef;
    mayBeIdle @1 :Bool;
    nearness @2 :UInt8;
    children @3 :List(Members.GroupRef);  # in case it is silent
  }
}

struct Borrow {
  borrower @0 :Members.GroupRef;
  demand @1 :Demand;
  tasks @2 :UInt64;
}
