# Every frame on a link is one Message.
@0xb7d3ff1e26ddb00c;
$import "/capnp/c++.capnp".namespace("peergrid::wire");
using Job = import "job.capnp";
using Facts = import "fact.capnp";
using Index = import "index.capnp";
using Members = import "member.capnp";
using Overviews = import "overview.capnp";
using Sites = import "site.capnp";

struct Message {
  union {
    # Links, between any two peers. The listener says hello first.
    hello @0 :Hello;
    beat @1 :Void;
    changed @2 :Members.Member;
    holders @3 :List(Members.Sighting);  # the answer to "where?"
    probe @4 :UInt64;                    # "do you hear this peer?"
    witness @5 :Witness;
    neighbours @26 :List(Members.GroupRef);
    ping @31 :UInt64;
    pong @32 :UInt64;
    duplicateId @33 :Void;  # another live process has the receiver's peer ID
    canDial @34 :Bool;      # whether the sender could dial the receiver

    # Staffing, from a lead or a monitor. Each names a role.
    invite @6 :UInt8;
    dismiss @7 :UInt8;
    release @8 :UInt8;  # others now play that role

    # Between schedulers.
    subscribe @9 :Subscribe;
    copy @10 :Copy;
    synced @11 :List(Facts.Mark);

    # Between a worker and its lead.
    report @12 :Report;
    orders @13 :Orders;
    peek @23 :Peek;
    peeked @24 :Peeked;
    lend @27 :Members.GroupRef;  # serve that group for now
    comeHome @28 :Void;
    move @29 :Members.GroupRef;  # join that group for good; without addresses, found it

    # Between a client and its lead.
    request @14 :Request;
    reply @15 :Reply;

    # To and from caches.
    offers @16 :List(Offer);
    answers @17 :List(Answer);
    putChunk @18 :Chunk;
    getChunk @19 :GetChunk;
    chunk @20 :Chunk;
    corrupt @21 :Data;  # what you sent for this chunk was not it

    # Between a cache and its lead. Each names holders of pins.
    pinnedBy @22 :PinnedBy;
    unpin @25 :List(Data);

    # Between groups, in place of the dialler's hello.
    letter @30 :Letter;
  }
}

struct Letter {
  # Each that a dialler sends is answered by one with the same id. Pairs stand together.
  id @0 :UInt64;
  group @1 :Text;  # whose lead it is for; if empty, any peer's
  union {
    done @2 :Void;
    elsewhere @3 :Elsewhere;

    stabilize @4 :Index.Stabilize;
    links @5 :Index.Links;
    consider @6 :Members.GroupRef;  # as your successor
    farewell @7 :Members.GroupRef;
    route @8 :Index.Route;
    routed @9 :Index.Routed;
    alias @10 :Index.Alias;

    branch @11 :Index.Branch;
    adoption @12 :Index.Adoption;
    visit @13 :Index.Demand;
    visited @14 :Index.Visited;
    borrow @15 :Index.Borrow;

    bulletin @16 :Sites.Bulletin;
    receipt @17 :Sites.Receipt;
    question @18 :Sites.Question;
    directions @19 :Sites.Directions;

    experiment @20 :AnyPointer;  # of an index that exists only in the simulator

    removePeer @21 :UInt64;  # a lost one, of the receiver's group
    removeGroup @22 :Text;   # one that is down
  }

  struct Elsewhere {
    addresses @0 :List(Data);
    isComing @1 :Bool;  # this is that group, and it will soon have a lead
  }
}

struct Hello {
  protocol @0 :UInt32;  # stays the first field in every version
  member @1 :Members.Member;
  gridIsWide @2 :Bool;  # so a newcomer must ask the monitors which group to join
}

struct Witness {
  peer @0 :UInt64;
  heard @1 :Bool;
}

struct Subscribe {
  have @0 :List(Facts.Mark);
  synced @1 :List(Facts.Mark);
  epoch @2 :UInt64;  # the receiver's, so that a new lead knows that `have` is current
  isFinal @3 :Bool;  # the sender stops without a successor, and accepts no more jobs
}

struct Copy {
  stream @0 :UInt64;
  after @1 :UInt64;
  facts @2 :List(Facts.Fact);
}

struct Offer {
  # "Keep this chunk until that holder is forgotten."
  id @0 :UInt64;
  holder @1 :Text;
  hash @2 :Data;
  relay @3 :Bool;  # and answer only when its other copies are synced too
  verify @4 :Bool;  # the sender may delete its copy, so check the hash of a stored one
}

struct Answer {
  enum Kind {
    wanted @0;  # not final: send it
    stored @1;
    refused @2;
    diskFull @3;
    underReplicated @4;  # synced here, but this cache reaches too few others
  }
  id @0 :UInt64;
  kind @1 :Kind;
  why @2 :Data;
}

struct GetChunk {
  id @0 :UInt64;
  hash @1 :Data;
}

struct Chunk {
  id @0 :UInt64;
  sealed @1 :Data;  # see framework/core/chunk.hpp; empty if the sender lacks it
}

struct PinnedBy {
  holders @0 :List(Data);
  areActive @1 :Bool;  # their writers have just sent more
}

struct JobTasks {
  job @0 :Text;
  tasks @1 :List(Job.Range);
}

struct Report {
  tenure @0 :UInt64;  # drawn at each join, so that orders from an earlier one are ignored
  join @1 :Join;
  finished @2 :List(Finished);
  returned @3 :List(JobTasks);  # not started, and no longer held
  refusals @4 :List(Refusal);
  running @5 :List(JobTasks);
  recalled @6 :Bool;  # answers a recall
  quit @7 :Bool;      # the worker stops, or serves another lead
  echoMicros @8 :Int64;  # of the latest orders, plus the time since they came; 0 if none have
  uploading @9 :List(JobTasks);  # those of `running` that have exited
  blocked @10 :List(JobTasks);   # those of `uploading` that have no cache to upload to
  unreachableCaches @11 :List(UInt64);

  struct Join {
    epoch @0 :UInt64;
    held @1 :List(JobTasks);
    microsToLive @2 :Int64 = -1;
    generations @3 :List(Generation);  # of the jobs in `held` that have been retried
  }
  struct Generation {
    job @0 :Text;
    generation @1 :UInt32;
  }
  struct Finished {
    serial @0 :UInt64;
    job @1 :Text;
    generation @2 :UInt32;
    succeeded @3 :List(Job.Range);
    failed @4 :List(Job.Range);
    micros @5 :UInt64;
    body @6 :Data;  # a packed ResultRun, which the lead stores as it is
    attempt @7 :UInt32;
    causes @8 :List(Job.Cause);
    retries @9 :UInt32;  # the job's, for a lead that has yet to hear of the job
    cancelled @10 :List(Job.Range);  # stopped by `Orders.cancelledJobs`, and no longer held
  }
  struct Refusal {
    job @0 :Text;
    reason @1 :Data;
    lasting @2 :Bool;
  }
}

struct Orders {
  tenure @0 :UInt64;
  safe @1 :List(UInt64);  # serials of results that the worker may now forget
  drop @2 :List(JobTasks);
  batches @3 :List(Job.Batch);
  recall @4 :Text;  # a job: give back half of its tasks that have not started
  sentMicros @5 :Int64;  # by the lead's clock, which the echo turns into a round trip
  releasedSpecs @6 :List(Data);  # jobs whose next batch, if any, has the spec again
  cancelledJobs @7 :List(Data);  # stop their running tasks, and report what those have printed
}

struct LogCursor {
  # How much a reader has had of what one attempt at a task printed.
  task @0 :UInt64;
  peer @1 :UInt64;
  attempt @2 :UInt32;
  output @3 :UInt64;
  errorOutput @4 :UInt64;
}

struct Peek {
  id @0 :UInt64;
  job @1 :Text;
  cursor @2 :LogCursor;
}

struct Peeked {
  id @0 :UInt64;
  piece @1 :Job.ResultRun;  # one result, from the start if it is of another attempt
}

struct Request {
  # Every request can be repeated, with any lead, to the same effect.
  id @0 :UInt64;
  job @1 :Text;
  hasSpec @22 :Bool;  # so the reply omits it
  union {
    addRows @2 :Rows;
    submit @3 :Submit;
    abandon @4 :Void;
    status @5 :Void;
    await @6 :Void;  # a status, once the job has ended or after a short while
    read @7 :Read;
    list @8 :Listing;
    cancel @9 :Void;
    retry @10 :UInt32;  # the generation to open
    forget @11 :Void;
    peers @12 :Void;
    named @13 :Data;  # the status of the job with this name
    lastOf @14 :Data;  # the status of this owner's latest job
    log @15 :Log;
    knock @16 :Void;  # the upload for `job` begins or continues, and needs the caches
    place @17 :Index.Demand;
    awaitIn @18 :Text;  # a job of that group is to follow this one
    users @19 :Void;  # a problem if a job here still needs this one, which is of another group
    overview @20 :Void;
    timeline @21 :Void;
  }

  struct Listing {
    # The jobs after the one with this stamp and the request's `job`.
    stamp @0 :UInt64;
    ended @1 :UInt64;  # of those that have ended, only the latest so many
  }
  struct Log {
    cursor @0 :LogCursor;
    later @1 :Bool;  # the last answer had nothing new, so look again after a moment
  }
  struct Rows {
    source @0 :UInt16;
    rows @1 :Job.Range;
    body @2 :Data;  # packed Strings
  }
  struct Submit {
    spec @0 :Data;
    rows @1 :List(Rows);  # the last of them, so that a small job is one message
  }
  struct Read {
    tasks @0 :Job.Range;
    follow @1 :Bool;  # stop before the first task that has not ended, and wait a while for it
    withRows @2 :Bool;
    only @3 :Only;  # without `follow`: skip to the first such task

    enum Only {
      all @0;
      succeeded @1;
      failed @2;
    }
  }
}

struct Status {
  job @0 :Text;
  spec @1 :Data;
  generation @2 :UInt32;
  copies @3 :UInt32;
  reason @4 :Data;
  total @5 :UInt64;
  running @6 :UInt64;
  succeeded @7 :UInt64;
  failed @8 :UInt64;
  cancelled @9 :UInt64;
  fitsNowhere @10 :Bool;
  failures @11 :List(Failures);
  awaitedIn @12 :List(Data);
  stamp @13 :UInt64;
  followsAnother @14 :Bool;

  struct Failures {
    count @0 :UInt64;
    task @1 :UInt64;
    error @2 :Data;
    lastWords @3 :Data;
    peer @4 :UInt64;
    host @5 :Text;
  }
}

struct Reply {
  id @0 :UInt64;
  union {
    done @1 :Void;
    problem @2 :Problem;
    libraryIsGone @3 :Void;  # its holder was forgotten: upload it, and submit again
    status @4 :Status;
    page @5 :Page;
    jobs @6 :Jobs;
    peers @7 :List(Members.Sighting);
    log @8 :Job.ResultRun;  # as in Peeked, but without its output once the task has ended
    lookup @9 :List(Index.Stop);
    overview @10 :Overviews.Overview;
    timeline @11 :Overviews.Timeline;
  }

  struct Problem {
    enum Kind {
      refused @0;
      unknown @1;
      unavailable @2;  # may pass; ask again
    }
    kind @0 :Kind;
    text @1 :Data;
  }
  struct Jobs {
    page @0 :List(Status);
    stored @1 :UInt32;  # in all, so that the client can make room
  }
  struct Page {
    status @0 :Status;
    run @1 :Job.ResultRun;
    rows @2 :Job.Strings;
  }
}
