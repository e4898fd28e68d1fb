# What peers know of each other, and what each remembers of itself.
@0x8e898fb8dabe3cf2;
$import "/capnp/c++.capnp".namespace("peergrid::wire");
using Job = import "job.capnp";

struct Member {
  # The fields are described at `Member` in framework/core/member.hpp.
  id @0 :UInt64;
  boot @1 :UInt64;
  serial @2 :UInt64;
  host @3 :Text;
  pid @4 :UInt32;
  release @5 :Text;
  group @6 :Text;
  addresses @7 :List(Text);
  roles @8 :UInt8;
  named @9 :UInt8;
  leaving @10 :UInt8;
  promotable @11 :Bool;
  eager @12 :Bool;
  client @13 :Bool;
  leads @14 :Bool;
  complete @15 :Bool;
  epoch @16 :UInt64;
  redundancy @17 :UInt32;
  offer @18 :Job.Resources;
  labels @19 :List(Label);
  serves @20 :Bool;
  diskIsFull @21 :Bool;
  founder @22 :Bool;
  draining @23 :Bool;
  platform @24 :Text;
  chunkCopies @25 :UInt8;
  chunkHosts @26 :UInt8;
  chunkHomes @27 :UInt8;
  aliases @28 :List(Data);
  groupIsNamed @29 :Bool;
  site @30 :Text;
  lentTo @31 :Text;
  guestFrom @32 :Text;
  moving @33 :Bool;
  processor @34 :Data;
  os @35 :Data;
  speed @36 :UInt32;
  load @37 :Float32;
  freeCpus @38 :UInt32;
  freeMemory @39 :UInt64;
  freeDisk @40 :UInt64;
  retransmissions @41 :Float32;
  hostId @42 :UInt64;
  isRemoved @43 :Bool;
  isUnreachable @44 :Bool;
  hasOfflineLog @45 :Bool;
  usesFullCaches @46 :Bool;

  struct Label {
    name @0 :Text;
    value @1 :Data;
  }
}

struct Sighting {
  enum Health {
    alive @0;
    suspect @1;
    lost @2;
  }
  member @0 :Member;
  health @1 :Health;
  silentSeconds @2 :UInt32;
}

struct GroupRef {
  name @0 :Text;
  key @1 :UInt64;
  addresses @2 :List(Data);
  isLost @3 :Bool;
  hasJobs @4 :Bool;
  isReplicated @5 :Bool;
}

struct PeerMemory {
  # The file `memory` in a state folder.
  self @0 :Member;
  holders @1 :List(Sighting);
  neighbours @2 :List(GroupRef);
}
