# The letters of the indexes that exist only in the simulator. See apps/sim/schemes/.
@0xa3f95c0e7b1d4862;

$import "/capnp/c++.capnp".namespace("peergrid::wire");

using Members = import "member.capnp";
using Group = Members.GroupRef;

struct SuperNote {
  # A request, or its answer.
  enum Kind {
    enrol @0;
    organizations @1;
    promote @2;
    search @3;
  }
  kind @0 :Kind;
  listings @1 :List(Listing);
  organizations @2 :List(Organization);
  type @3 :UInt8;
  least @4 :Float32;
  wantsRanking @5 :Bool;

  head @6 :Group;  # the receiver, or the one to ask instead
  heads @7 :List(Group);
  candidates @8 :List(Group);

  struct Listing {
    member @0 :Group;
    amounts @1 :List(Float32);
    interest @2 :UInt8;
  }

  struct Organization {
    head @0 :Group;
    amounts @1 :List(Float32);
    flags @2 :UInt8;
    version @3 :UInt64;
    isGone @4 :Bool;
  }
}

struct WizNote {
  enum Kind {
    query @0;
    advert @1;
    report @2;
    probe @3;
    busiest @4;
    split @5;
    copy @6;
    ping @7;
    dropRow @8;
    addContact @9;
  }
  kind @0 :Kind;
  from @1 :Group;
  box @2 :List(Float32);  # low and high, by attribute. In an answer, the receiver's own part
  row @3 :UInt64;
  load @4 :Float32;
  busiest @5 :List(Load);

  isYes @6 :Bool;
  members @7 :List(Group);
  forwards @8 :List(Forward);
  rows @9 :List(Row);
  adverts @10 :List(Advert);

  struct Load {
    member @0 :Group;
    load @1 :Float32;
  }

  struct Forward {
    box @0 :List(Float32);
    contacts @1 :List(Group);
  }

  struct Row {
    id @0 :UInt64;
    attribute @1 :UInt8;
    cut @2 :Float32;
    isAbove @3 :Bool;
    contacts @4 :List(Group);
  }

  struct Advert {
    point @0 :List(Float32);
    owner @1 :Group;
    millisLeft @2 :UInt32;
  }
}

struct YaNote {
  enum Kind {
    describe @0;
    update @1;
    farewell @2;
    grow @3;
    host @4;
    reparent @5;
  }
  kind @0 :Kind;
  node @1 :UInt64;  # of the receiver; 0 is its leaf
  level @2 :UInt8;
  parent @3 :Place;
  branches @4 :List(Branch);
  neighbours @5 :List(Group);

  exists @6 :Bool;
  mustDissolve @7 :Bool;

  struct Place {
    host @0 :Group;
    node @1 :UInt64;
  }

  struct Branch {
    place @0 :Place;
    lowest @1 :UInt64;
    idle @2 :UInt64;
    speed @3 :Float32;
    isUnderfull @4 :Bool;
  }
}
