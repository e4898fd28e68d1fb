# What those who watch a grid are told. The fields are described in <peergrid/overview.hpp>.
@0xd1a6c54be0937f28;
$import "/capnp/c++.capnp".namespace("peergrid::wire");

struct Overview {
  key @0 :UInt64;
  successor @1 :Text;
  parent @2 :Text;
  jobs @3 :UInt64;
  unfinishedJobs @4 :UInt64;
  total @5 :UInt64;
  running @6 :UInt64;
  succeeded @7 :UInt64;
  failed @8 :UInt64;
  cancelled @9 :UInt64;
  leads @10 :UInt64;
  promotions @11 :UInt64;
  appointments @12 :List(Appointment);

  struct Appointment {
    atMicros @0 :Int64;
    peer @1 :UInt64;
    host @2 :Data;
    role @3 :Text;
  }
}

struct Timeline {
  stretches @0 :List(Stretch);
  running @1 :List(Running);
  gathered @2 :Float64;

  struct Stretch {
    peer @0 :UInt64;
    beginMicros @1 :Int64;
    endMicros @2 :Int64;
    busyMicros @3 :Int64;
    task @4 :UInt64;
    succeeded @5 :UInt64;
    failed @6 :UInt64;
  }
  struct Running {
    peer @0 :UInt64;
    task @1 :UInt64;
    beginMicros @2 :Int64;
  }
}
