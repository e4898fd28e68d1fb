# What monitors are told and asked. The fields are described in framework/core/directions.hpp.
@0xe4b81f06c7d2a953;

$import "/capnp/c++.capnp".namespace("peergrid::wire");

using Members = import "member.capnp";

struct MonitorRef {
  id @0 :UInt64;
  host @1 :Text;
  site @2 :Text;
  isNamed @3 :Bool;
  addresses @4 :List(Data);
  ageMillis @5 :UInt32;
}

struct GroupCard {
  group @0 :Members.GroupRef;
  aliases @1 :List(Data);
  site @2 :Text;
  isNamed @3 :Bool;
  size @4 :UInt32;
  load @5 :Float32;
  peers @6 :List(Members.Sighting);
  author @7 :UInt64;
  serial @8 :UInt64;
}

struct Bulletin {
  from @0 :UInt64;  # drawn by each reporter as it starts; 0 in a mere greeting
  site @1 :Text;
  monitors @2 :List(MonitorRef);
  cards @3 :List(GroupCard);
  isFirst @4 :Bool;  # it takes no earlier one for granted
  monitor @5 :List(Data);  # the sender's addresses, if it is one
  group @6 :Members.GroupRef;  # the sender's
}

struct Receipt {
  monitors @0 :List(MonitorRef);
  isMonitor @1 :Bool;
  lacksEarlier @2 :Bool;
  someGroup @3 :Members.GroupRef;
}

struct Question {
  enum Purpose {
    join @0;
    submit @1;
    find @2;
    merge @3;
    survey @4;
  }
  enum Stage {
    entering @0;
    climbing @1;
    descending @2;
  }
  purpose @0 :Purpose;
  stage @1 :Stage;
  group @2 :Text;
  site @3 :Text;
  founder @4 :List(Data);
  size @5 :UInt32;
  where @6 :Data;
  mostPeers @7 :UInt64;
}

struct Directions {
  group @0 :Members.GroupRef;
  next @1 :List(Data);
  nextStage @2 :Question.Stage;
  path @3 :List(MonitorRef);
  others @4 :List(Members.GroupRef);
  isFromTop @5 :Bool;
  mayFound @6 :Bool;
  cards @7 :List(GroupCard);
  mayLackGroups @8 :Bool;
}
