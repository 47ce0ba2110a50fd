# The guards, how to take each out, and the test that must then fail. "make unguard" tries them.
- name: 'claim: a write carries the guard'
  file: libs/claim/internal/store/guard.go
  code: 'slices.Concat(g.Cmps, t.cmps)'
  without: 'slices.Concat(t.cmps)'
  test: TestLateWriteDoesNotLand
  package: libs/claim
- name: 'claim: so does its Else'
  file: libs/claim/internal/store/guard.go
  code: 'clientv3.OpTxn(g.Cmps, t.otherwise'
  without: 'clientv3.OpTxn(nil, t.otherwise'
  test: TestFailedGuardRunsNeitherBranchAndEndsTheClaim
  package: libs/claim
- name: 'claim: create only if absent'
  file: libs/claim/attempt.go
  code: '[]clientv3.Cmp{a.entryIs(found.Token)}'
  without: 'nil'
  test: TestRefusalNamesTheHolderAndLeavesNoLease
  package: libs/claim
- name: 'claim: release only its own entry'
  file: libs/claim/sweep.go
  code: 'h.store.Txn(ctx, guard,'
  without: 'h.store.Txn(ctx, nil,'
  test: TestReleaseSparesTheSuccessor
- name: 'claim: its own entry is known by incarnation'
  file: libs/claim/holder.go
  code: 'e.Incarnation != h.incarnation || e.Lease == clientv3.NoLease'
  without: 'e.Lease == clientv3.NoLease'
  test: TestRefusalNamesTheHolderAndLeavesNoLease
- name: 'claim: an entry without a lease is never its own'
  file: libs/claim/holder.go
  code: 'e.Incarnation != h.incarnation || e.Lease == clientv3.NoLease'
  without: 'e.Incarnation != h.incarnation'
  test: TestEntryWithoutALeaseIsNeverOwn
- name: 'claim: a leader change is no renewal'
  file: libs/claim/liveness.go
  code: 'l.latest.IsZero() || s.raftTerm != l.raftTerm'
  without: 'l.latest.IsZero()'
  test: TestLeaseThatNobodyRenewsIsNeverLive
- name: 'claim: a holder watches its key'
  file: libs/claim/claim.go
  code: 'a.lease.monitor.Add(a.key, rev, a.held)'
  without: ''
  test: TestDeletedKeyEndsTheClaim
- name: 'claim: the deadline counts from before the renewal'
  file: libs/claim/internal/hold/schedule.go
  code: 'from := sent - max'
  without: 'from := now - max'
  test: TestDeadlineCountsFromBeforeTheRenewalWasSent
- name: 'claim: the deadline follows the TTL that etcd reports'
  file: libs/claim/internal/hold/schedule.go
  code: 'max(s.length-granted, 0)'
  without: '0'
  test: TestClaimThroughTheProxyEndsBeforeItsLease
  package: libs/claim
- name: 'claim: a renewal through the proxy is confirmed'
  file: libs/claim/internal/lease/renew.go
  code: 'err == nil && l.proxied'
  without: 'false'
  test: TestClaimThroughTheProxyEndsBeforeItsLease
  package: libs/claim
- name: 'claim: a write spares its own key'
  file: libs/claim/internal/store/guard.go
  code: 'return ErrOwnKey'
  without: 'return nil'
  test: TestGuardedWriteMayNotTouchTheClaimsKey
  package: libs/claim
- name: 'claim: a late twin of an acquisition is removed'
  file: libs/claim/attempt.go
  code: 'a.resent || '
  without: ''
  test: TestResentWriteThatLandsAfterTheReleaseIsRemoved
- name: 'claim: a rewound etcd is noticed'
  file: libs/claim/internal/store/rewind.go
  code: 'if rev >= floor {'
  without: 'if true {'
  test: TestRestoredSnapshotIsNoticed
  package: libs/claim
- name: 'claim: a rewind is confirmed'
  file: libs/claim/internal/store/rewind.go
  code: 'const confirmations = 3'
  without: 'const confirmations = 0'
  test: TestOneStaleReadIsNotARewind
  package: libs/claim
- name: 'claim: a write waits rather than go to a member without a leader'
  file: libs/claim/internal/steer/picker.go
  code: 'return m.condition == quiet })'
  without: 'return false })'
  test: TestWritePrefersAQuietMemberToOneWithoutALeader
  package: libs/claim
- name: 'claim: a waiting write probes again the members that refused'
  file: libs/claim/internal/steer/picker.go
  code: 'p.recheck.Reset(recheckDelay)'
  without: ''
  test: TestWaitingWriteProbesAgainTheMembersThatHadNoLeader
  package: libs/claim
- name: 'claim: a write that its caller gave up is removed'
  file: libs/claim/attempt.go
  code: '(ctx.Err() != nil || h.store.TransientOrFull(err))'
  without: 'h.store.TransientOrFull(err)'
  test: TestWriteThatLandsAsTheCallersOtherClaimIsLostIsRemoved
- name: 'queue: a waiter takes only a free key'
  file: libs/claim/queue.go
  code: '{w.entryIs(0), clientv3.Compare(clientv3.CreateRevision(w.place)'
  without: '{clientv3.Compare(clientv3.CreateRevision(w.place)'
  test: TestTheKeyAloneDecidesBetweenWaitersAndThoseThatDoNotQueue
- name: 'queue: a newcomer joins at the back'
  file: libs/claim/queue.go
  code: ', clientv3.Compare(clientv3.CreateRevision(w.queue).WithPrefix(), "=", 0)'
  without: ''
  test: TestWaiterThatGivesUpLetsNobodyJumpTheQueue
- name: 'queue: only the head takes the key'
  file: libs/claim/queue.go
  code: '">", known.own-1)'
  without: '">", 0)'
  test: TestWaiterThatGivesUpLetsNobodyJumpTheQueue
- name: 'queue: a stuck head is passed over'
  file: libs/claim/turn.go
  code: 'now.Sub(t.idleSince) >= t.grace'
  without: 'false'
  test: TestStuckWaitersArePassedOverThoughTheirLeasesLive
- name: 'queue: only a place is ever passed over'
  file: libs/claim/queue.go
  code: 'if w.foreignHead {'
  without: 'if false {'
  test: TestKeyInTheQueueThatIsNoPlaceIsLeftAlone
- name: 'queue: a registry does not list it'
  file: libs/claim/internal/entry/entry.go
  code: 'QueueSuffix = "#waiters/"'
  without: 'QueueSuffix = "#waiters-"'
  test: TestRegistriesDoNotListPlaces
  package: libs/claim
- name: 'monitor: keys are read if the member of their watches is behind'
  file: libs/claim/internal/store/streams.go
  code: 'resp.Header.Revision >= rev'
  without: 'rev > 0'
  test: TestLossIsNoticedThoughTheWatchesAreSilent
  package: libs/claim
- name: 'pulses: each has its own guard'
  file: libs/claim/internal/store/pulses.go
  code: 'clientv3.OpTxn(g.Cmps,'
  without: 'clientv3.OpTxn(nil,'
  test: TestFailedGuardInASharedTransactionEndsOneTerm
  package: libs/claim/election
- name: 'pulses: each is sent alone if etcd refuses them together'
  file: libs/claim/internal/store/pulses.go
  code: 'p.err != nil && !p.alone &&'
  without: 'false &&'
  test: TestTermsGoOnIfEtcdAllowsTooFewOperationsToShare
  package: libs/claim/election
- name: 'pulses: the oldest terms go first'
  file: libs/claim/internal/store/pulsequeue.go
  code: 'q.waiting[i].rank > p.rank'
  without: 'false'
  test: TestPulseQueueDecides
- name: 'hedge: resends have a budget'
  file: libs/claim/internal/store/hedge.go
  code: 'case sent.IsZero():'
  without: 'case true:'
  test: TestBurstOnAnEtcdThatTurnsSlowIsResentWithinABudget
- name: 'claim: a fence refuses older tokens'
  file: libs/claim/fence.go
  code: 'token < f.newest'
  without: 'false'
  test: TestFenceRefusesOlderTokens
- name: 'election: a write compares the pulse'
  file: libs/claim/election/condition.go
  code: '[]clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "=", c.value)}'
  without: '[]clientv3.Cmp{}'
  test: TestLateWriteFromAnEarlierTermOfTheSameCandidateFails
- name: 'election: a takeover compares the revision'
  file: libs/claim/election/condition.go
  code: '[]clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", c.modRevision)}'
  without: '[]clientv3.Cmp{}'
  test: TestCutOffStandbyDoesNotUnseatThePrimary
- name: 'election: the deadline leaves a margin for drift'
  file: libs/claim/internal/hold/schedule.go
  code: ' - s.length/DriftDivisor'
  without: ''
  test: TestTermEndsBeforeAStandbyWithAFasterClockTakesOver
  package: libs/claim/election
- name: 'election: a release is guarded'
  file: libs/claim/election/term.go
  code: 't.guard.Store.Txn(ctx, t.guard.Cmps, slices'
  without: 't.guard.Store.Txn(ctx, nil, slices'
  test: TestLatePulseOrReleaseDoesNotTouchTheSuccessor
- name: 'election: a standby waits out the term'
  file: libs/claim/election/seat.go
  code: 'delay > 0 {'
  without: 'false {'
  test: TestPulsingPrimaryKeepsItsTerm
- name: 'election: a vacant seat is waited out'
  file: libs/claim/election/seat.go
  code: "\treturn s.longest\n}"
  without: "\treturn 0\n}"
  test: TestRacesDoDamageOnlyWithoutTheGuards/revoked-primary
  package: e2e/tests/services
- name: 'election: a claim at its key is waited for'
  file: libs/claim/election/seat.go
  code: ', s.claimHolder != "":'
  without: ':'
  test: TestElectionWaitsForAClaimAtItsKey
- name: 'election: the legacy key is in the guard'
  file: libs/claim/election/campaign.go
  code: 'append(cmps, place.guard)'
  without: 'cmps'
  test: TestGuardCoversTheLegacyKey
- name: 'membership: only the joiner gets its name'
  file: libs/claim/membership/member.go
  code: 'label = m.ID.String(); taken[label];'
  without: 'label = name; false;'
  test: TestInitialClusterIsParsedBackIntoTheSameMembers
- name: 'membership: a live joiner keeps its learner'
  file: libs/claim/membership/decide.go
  code: 'if next.intent.Name != s.cfg.Name && !s.did(opClaimOtherName) {'
  without: 'if false {'
  test: TestLiveJoinerKeepsItsNameURLAndLearner
- name: 'membership: a new voter clears its dropped mark'
  file: libs/claim/membership/perform.go
  code: '(j.cfg.Name)), clientv3.OpDelete(j.droppedKey(id))'
  without: '(j.cfg.Name))'
  test: TestNewVoterClearsTheMarkOfARemovalThatNeverCame
- name: 'membership: an add checks the certificates'
  file: libs/claim/membership/preflight.go
  code: 'cfg.checkCertificates(), '
  without: ''
  test: TestNoAddIsMadeWithoutFitCertificates
- name: 'membership: a voter is not dropped'
  file: libs/claim/membership/decide.go
  code: 'case listed && !now.Learner:'
  without: 'case false && !now.Learner:'
  test: TestMemberThatIsAVoterByNowIsNotDropped
- name: 'membership: no undo while a promotion may land'
  file: libs/claim/membership/decide.go
  code: 'case !s.claimsHeld, s.mayBeVoter:'
  without: 'case !s.claimsHeld:'
  test: TestAddIsNotUndoneWhileAPromotionMayLand
- name: 'membership: a leave keeps a quorum'
  file: libs/claim/membership/leave.go
  code: 'len(healthy) <= len(others)/2'
  without: 'len(healthy) == 0'
  test: TestLeaveKeepsAQuorumAndMovesLeadershipFirst
- name: 'revision: no read below the floor'
  file: libs/claim/revision/reader.go
  code: "floor := r.Floor()\n\tctx, span"
  without: "floor := int64(0)\n\tctx, span"
  test: TestLaggingMemberAnswersOnlyUpToWhatItHas
- name: 'tso: nothing above the saved bound'
  file: services/tso/allocator.go
  code: 'last > a.bound'
  without: 'false'
  test: TestAllocatorRisesWithinItsBoundWhateverTheClockDoes
- name: 'tso: the deadline is checked last'
  file: services/tso/oracle.go
  code: 'o.check() != nil'
  without: 'false'
  test: TestDeadlineIsCheckedAfterAllocating
- name: 'tso: a successor starts above the bound'
  file: services/tso/service.go
  code: 'o.skipTo(max(s.bound.value, 1))'
  without: 'o.skipTo(1)'
  test: TestSuccessorOfACrashStartsAboveTheBound
- name: 'tso: a late save cannot lower the bound'
  file: services/tso/bound.go
  code: '.If(b.unchanged())'
  without: ''
  test: TestDelayedEarlierSaveCannotLowerTheBound
- name: 'tso: the client withholds a step back'
  file: libs/api/tso/stream.go
  code: 'first <= d.last'
  without: 'false'
  test: TestTimestampThatWentBackIsWithheld
- name: 'host: a handover is for one service'
  file: services/host/grpc.go
  code: 'service != "" && service != s.in.spec.Name'
  without: 'service == "-"'
  test: TestHandoverForAnotherServiceOrTermIsRefused
- name: 'host: and for one term'
  file: services/host/grpc.go
  code: 'req.GetToken() != 0 && req.GetToken() != token'
  without: 'false'
  test: TestHandoverForAnotherServiceOrTermIsRefused
- name: 'scheduling: a store refuses an older token'
  file: libs/api/scheduling/stream.go
  code: 'token <= 0 || token < newest'
  without: 'false'
  test: TestStoreThatHasHeardTheSuccessorObeysNoFormerPrimary
- name: 'scheduling: a late save cannot undo a later one'
  file: services/scheduling/storage.go
  code: '.If(clientv3.Compare(clientv3.ModRevision(key), "=", s.known[key].revision))'
  without: ''
  test: TestLateWriteOfTheSameTermDoesNotUndoALaterOne
- name: 'scheduling: one stream holds a store id'
  file: services/scheduling/heartbeat.go
  code: 'holder.incarnation != sess.incarnation'
  without: 'false'
  test: TestStoreIDIsHeldByOneStream
- name: 'scheduling: a stream needs an incarnation'
  file: services/scheduling/heartbeat.go
  code: 'first.GetIncarnation() == 0'
  without: 'false'
  test: TestBadRequestsAreRefusedAndChangeNothing
- name: 'scheduling: a replaced stream reports nothing'
  file: services/scheduling/heartbeat.go
  code: "err := context.Cause(sess.ctx); err != nil {\n\t\t\treturn err"
  without: "err := context.Cause(sess.ctx); false {\n\t\t\treturn err"
  test: TestReportOnAReplacedStreamIsDropped
- name: 'scheduling: the deadline is checked before a send'
  file: services/scheduling/heartbeat.go
  code: 'p.term.Check() != nil'
  without: 'false'
  test: TestFormerPrimaryNeitherAnswersNorSendsWhatItHadQueued
- name: 'scheduling: and before an answer'
  file: services/scheduling/primary.go
  code: 'p.term.Check() != nil'
  without: 'false'
  test: TestFormerPrimaryNeitherAnswersNorSendsWhatItHadQueued
- name: 'ownership: the owner''s successor is not the owner'
  file: libs/ownership/read.go
  code: 'case k.isOwner() && s.uid != c.ref.UID:'
  without: 'case false:'
  test: TestOwnersSuccessorIsNotFound
- name: 'ownership: nor is the successor''s subresource'
  file: libs/ownership/proof.go
  code: 'uid != "" && uid != k.ref.UID'
  without: 'false'
  test: TestSubresourceOfTheOwnersSuccessorIsNotFound
- name: 'ownership: a child is known by its owner''s UID'
  file: libs/ownership/proof.go
  code: 's.controller.UID == c.ref.UID'
  without: 's.controller.Name == c.ref.Name'
  test: TestGuardedReconcilerWaitsForItsPredecessorsChildToGo
- name: 'ownership: a read hides what is foreign'
  file: libs/ownership/read.go
  code: '!k.isOwner() && !k.ours(s)'
  without: 'false'
  test: TestOnlyChildrenCanBeRead
- name: 'ownership: an update is guarded'
  file: libs/ownership/write.go
  code: 'id.setOn(body)'
  without: '_ = id'
  test: TestEveryWriteIsGuarded
- name: 'ownership: a patch is guarded'
  file: libs/ownership/write.go
  code: 'return send(doc.guarded(s.identity))'
  without: 'return send(patch)'
  test: TestEveryWriteIsGuarded
- name: 'ownership: a delete is guarded'
  file: libs/ownership/write.go
  code: 'o.Preconditions = s.preconditions()'
  without: ''
  test: TestEveryWriteIsGuarded
- name: 'ownership: a first apply only creates'
  file: libs/ownership/apply.go
  code: 'doc.guarded(onlyCreate)'
  without: 'doc.guarded(identity{})'
  test: TestObjectThatAppearsAtTheLastMomentIsNotTakenOver
- name: 'ownership: a create checks who is there'
  file: libs/ownership/create.go
  code: "\tcase !k.ours(s):\n"
  without: "\tcase false:\n"
  test: TestCreateFailsIfTheCachedChildWasReplaced
- name: 'ownership: a deleted owner creates nothing'
  file: libs/ownership/create.go
  code: "\t\tif err == nil {\n\t\t\terr = k.checkMayCreate(ctx)\n\t\t}\n"
  without: ''
  test: TestOwnerThatIsSeenToBeGoneCreatesNothing
- name: 'ownership: a patch keeps the controller'
  file: libs/ownership/patch.go
  code: 'case !changesReferences, d.kind == types.ApplyPatchType, k.isOwner():'
  without: 'case true:'
  test: TestPatchCannotOrphanAChildByAccident
- name: 'ownership: a write to the owner is not resent to its successor'
  file: libs/ownership/proof.go
  code: "\t\t_, now, readErr := k.readLive(ctx, k.target)\n"
  without: "\t\t_, now, readErr := k.readLive(ctx, k.target)\n\t\ts.uid = now.uid\n"
  test: TestWriteToTheOwnerNeverLandsOnItsSuccessor
- name: 'ownership: a write is resent only while the child is ours'
  file: libs/ownership/proof.go
  code: ' !k.isOwner() && !k.ours(now),'
  without: ''
  test: TestEveryWriteIsGuarded
- name: 'ownership: a removed controller is not put back'
  file: libs/ownership/controller.go
  code: "\tcase edited && k.guard.likePlain:\n\t\treturn refs, nil\n\tcase edited:"
  without: "\tcase false:"
  test: TestCallsDoWhatThePlainClientsDo
- name: 'ownership: an object with a controller is no labeled child'
  file: libs/ownership/label.go
  code: 'metav1.GetControllerOfNoCopy(obj) != nil || '
  without: ''
  test: TestObjectWithCopiedMarksIsNoChild
- name: 'ownership: a patch keeps a labeled child''s marks'
  file: libs/ownership/label.go
  code: 'if changes {'
  without: 'if changes && false {'
  test: TestOnlyReleaseRemovesTheMarks
- name: 'ownership: only its owner''s successor adopts a labeled child'
  file: libs/ownership/label.go
  code: 'owner == k.owner.name && uid != k.ref.UID'
  without: 'owner != name{} && uid != k.ref.UID'
  test: TestClusterScopedChildIsNotItsOwnersSuccessors
- name: 'ownership: a finalizer creates nothing once its owner is gone'
  file: libs/ownership/owner.go
  code: 'owner, s, err := k.readLive(ctx, k.owner)'
  without: 'owner, s, err := k.read(ctx, k.owner)'
  test: TestFinalizerCreatesChildrenOnlyWhileTheOwnerRemains
- name: 'ownership: a cache older than our write is noticed'
  file: libs/ownership/read.go
  code: 'c.guard.writes.current(c.ref.UID, t, obj), err'
  without: 'true, err'
  test: TestCacheThatIsOlderThanOurWriteIsNoticed
- name: 'candidate: one process of a name accepts'
  file: libs/candidate/internal/elector/hold.go
  code: 'offered || !taken || s.hold.owns(lease)'
  without: 'offered || taken || true'
  test: TestTwinThatComesLaterLeavesTheLeaseAlone
  package: libs/candidate
- name: 'candidate: its watch opens before it registers'
  file: libs/candidate/register.go
  code: 'return synced(), nil'
  without: 'return synced() || true, nil'
  test: TestDeletionBeforeTheWatchOpensIsNotMissed
- name: 'candidate: an unknown predecessor is waited for'
  file: libs/candidate/internal/elector/hold.go
  code: 'h.safeAt = now.Add(max(s.timing.LeaseDuration, v1alpha1.Duration(s.offer)))'
  without: ''
  test: TestDeletedLeaseEndsTheTermAndTheNextWaits
  package: libs/candidate
- name: 'candidate: a release spares a successor'
  file: libs/candidate/internal/elector/events.go
  code: 'r.Err == nil && s.hold.owns(r.Lease)'
  without: 'r.Err == nil && r.Lease != nil'
  test: TestReleaseNeverErasesASuccessor
  package: libs/candidate
- name: 'candidate: the deadline counts from before the request'
  file: libs/candidate/internal/elector/events.go
  code: 'req.sentAt.Add(s.timing.termLength())'
  without: 'time.Now().Add(s.timing.termLength())'
  test: TestDeadlineCountsFromBeforeTheRequest
  package: libs/candidate
- name: 'candidate: a late release by client-go does not count'
  file: libs/candidate/v1alpha1/lease.go
  code: ' && lease.Annotations[IncarnationAnnotation] == ""'
  without: ''
  test: TestLateReleaseByClientGoDoesNotCountAsTheHolders
  package: libs/candidate
- name: 'controller: only one that answers is elected'
  file: operators/election/ballot/step.go
  code: 'case !e.answered(best):'
  without: 'case false:'
  test: TestStep
- name: 'controller: a decision on an old view is dropped'
  file: operators/election/lease.go
  code: 'return nil // The other change''s watch event will trigger the next step.'
  without: 'r.current, _ = leases.Get(ctx, next.Name, metav1.GetOptions{}); return r.write(ctx, w)'
  test: TestDecisionOnAnOldViewIsRefused
  package: e2e/tests/election
- name: 'controller: a candidate that has renewed is not collected'
  file: operators/election/entry.go
  code: ', ResourceVersion: new(e.GetResourceVersion())}}'
  without: '}}'
  test: TestSilentCandidateIsCollectedUnlessItSpeaksInTime
  package: e2e/tests/election
- name: 'model: a term needs the margin for drift'
  file: libs/claim/internal/hold/schedule.go
  code: ' - s.length/DriftDivisor'
  without: ''
  test: TestModelOfTheElection
  output: 'two primaries'
  package: libs/claim/election
- name: 'model: a takeover needs to compare the revision'
  file: libs/claim/election/condition.go
  code: '[]clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", c.modRevision)}'
  without: '[]clientv3.Cmp{}'
  test: TestModelOfTheElection
  output: 'two primaries'
- name: 'model: a vacant pulse needs the wait'
  file: libs/claim/election/seat.go
  code: "\treturn s.longest\n}"
  without: "\treturn 0\n}"
  test: TestModelOfTheElection
  output: 'two primaries'
- name: 'model: a deadline needs to count from the send'
  file: libs/claim/internal/hold/schedule.go
  code: 'from := sent - max'
  without: 'from := now - max'
  test: TestModelOfTheElection
  output: 'two primaries'
  package: libs/claim/election
- name: 'model: shards need the margin for drift'
  file: libs/claim/internal/hold/schedule.go
  code: ' - s.length/DriftDivisor'
  without: ''
  test: TestModelOfTheShards
  output: 'two owners of shard'
  package: libs/claim/internal/fleet
- name: 'model: a worker''s pulse needs to compare the epoch'
  file: libs/claim/internal/fleet/write.go
  code: 'append(t.Guard(), unchanged(t.keys.Epoch(), epoch))'
  without: 't.Guard()'
  test: TestModelOfTheShards
  output: 'two owners of shard'
- name: 'model: a take needs to compare the owner''s pulse'
  file: libs/claim/internal/fleet/write.go
  code: 'append(s.term.Guard(), s.ownerUnchanged(name)...)...'
  without: 's.term.Guard()...'
  test: TestModelOfTheShards
  output: 'two owners of shard'
- name: 'model: a vacant shard needs the wait'
  file: libs/claim/internal/fleet/decide.go
  code: 's.epochSince.Add(s.longest)'
  without: 's.epochSince'
  test: TestModelOfTheShards
  output: 'two owners of shard'
- name: 'model: a vacant shard needs the whole wait'
  file: libs/claim/internal/fleet/decide.go
  code: 's.epochSince.Add(s.longest)'
  without: 's.epochSince.Add(s.longest * 9 / 10)'
  test: TestModelOfTheShards
  output: 'two owners of shard'
- name: 'model: a fleet needs its epoch put back'
  file: libs/claim/internal/fleet/decide.go
  code: 's.epoch == 0 && s.term.ID != ""'
  without: 'false'
  test: TestModelOfTheShards
  output: 'no progress'
- name: 'model: a removal needs the claim on the learner''s name'
  file: libs/claim/membership/decide.go
  code: 'next.intent.Name != s.cfg.Name && !s.did(opClaimOtherName)'
  without: 'false'
  test: TestModelOfTheJoiners
  output: 'which holds its claims'
- name: 'model: an add that may land needs its intent'
  file: libs/claim/membership/decide.go
  code: 'case s.addMayLand:'
  without: 'case false:'
  test: TestModelOfTheJoiners
  output: 'refused for no good reason'
- name: 'soak: finds a late write'
  file: libs/claim/internal/store/guard.go
  code: 'slices.Concat(g.Cmps, t.cmps)'
  without: 'slices.Concat(t.cmps)'
  test: TestGuaranteesHoldThroughAShortSoak
  output: took a write of token
  package: e2e/tests/services
- name: 'soak: finds terms that overlap'
  file: libs/claim/election/seat.go
  code: "\t\treturn p.length()\n\tcase released:"
  without: "\t\treturn p.length() / 5\n\tcase released:"
  test: TestGuaranteesHoldThroughAShortSoak
  output: still served
  package: e2e/tests/services
- name: 'soak on Kubernetes: finds work that overlaps'
  file: libs/candidate/internal/elector/hold.go
  code: 'h.safeAt = now.Add(max(s.timing.LeaseDuration, v1alpha1.Duration(s.offer)))'
  without: ''
  test: TestGuaranteesHoldThroughAShortSoakOnKubernetes
  output: still served
  package: e2e/tests/operator
- name: 'soak on Kubernetes: finds a former leader''s write'
  file: libs/candidate/fence/objects.go
  code: 'rule("", "events"), '
  without: 'rule("", "*"), '
  test: TestGuaranteesHoldThroughAShortSoakOnKubernetes
  output: a former leader's write landed
  package: e2e/tests/operator
- name: 'soak on Kubernetes: finds a write to another owner''s child'
  file: libs/ownership/write.go
  code: 'return send(doc.guarded(s.identity))'
  without: 'return send(patch)'
  test: TestGuaranteesHoldThroughAShortSoakOnKubernetes
  output: another owner's child was touched
  package: e2e/tests/operator
- name: 'soak on Kubernetes: finds that nobody leads'
  file: operators/election/ballot/step.go
  code: 'e.Holder != "" && e.Age < e.Duration'
  without: 'e.Holder != ""'
  test: TestGuaranteesHoldThroughAShortSoakOnKubernetes
  output: nobody led within
  package: e2e/tests/operator
- name: 'claim: watch streams are reused'
  file: libs/claim/internal/store/streams.go
  code: 'w.number%maxStreams'
  without: 'w.number'
  test: TestWatchesThatAreNeverAnsweredLeaveOnlyAFewStreams
- name: 'host: a handover ends no later term'
  file: services/host/grpc.go
  code: 'term.Handover(ctx, successor)'
  without: 's.in.currentTerm().Handover(ctx, successor)'
  test: TestHandoverThatOutlastsItsTermLeavesTheNextAlone
- name: 'host: a view in doubt names nobody'
  file: services/host/view.go
  code: ' || v.problem(now) != nil'
  without: ''
  test: TestViewReportsOnlyAPrimaryThatItCanTrust
- name: 'host: a missing cluster id is confirmed'
  file: services/host/identity.go
  code: 'in.log.WarnContext(ctx, "the cluster id seems to be gone; reading it again", "key", key)'
  without: 'return 0, errIdentity'
  test: TestOneReadWithoutTheIdentityIsNotFatal
- name: 'tso: an unusable bound is confirmed'
  file: services/tso/bound.go
  code: '!errors.Is(err, errUnusable)'
  without: 'true'
  test: TestStaleReadDoesNotMakeTheBoundUnusable
- name: 'tso: an advance is measured from the clock'
  file: services/tso/server.go
  code: 'target > now+timestampsIn(maxAdvance)'
  without: 'target > current+timestampsIn(maxAdvance)'
  test: TestUnforcedAdvancesDoNotAddUp
- name: 'tso: timestamps are used up no faster than time passes'
  file: services/tso/oracle.go
  code: 'o.alloc.overflows(now, count)'
  without: 'false'
  test: TestLargestBatchesUseUpTimeNoFasterThanItPasses
- name: 'tso: no call joins a batch that was sent'
  file: libs/api/tso/queue.go
  code: "b := q.batches[0]\n\tb.seal()"
  without: 'b := q.batches[0]'
  test: TestCallNeverJoinsABatchInFlight
- name: 'tso: a reply belongs to the oldest batch in flight'
  file: libs/api/tso/window.go
  code: 'w.inFlight = append(w.inFlight, request{b, now})'
  without: 'w.inFlight = append([]request{{b, now}}, w.inFlight...)'
  test: TestEachBatchInFlightGetsItsOwnReply
- name: 'tso: unanswered batches are sent again before newer ones'
  file: libs/api/tso/queue.go
  code: 'slices.Insert(q.batches, 0, wanted...)'
  without: 'append(q.batches, wanted...)'
  test: TestBatchesInFlightMoveToTheNextPrimaryInOrder
- name: 'tso: a reply of the wrong size is not used'
  file: libs/api/tso/stream.go
  code: 'resp.GetCount() != count'
  without: 'false'
  test: TestReplyOfTheWrongSizeIsNotUsed
- name: 'membership: a learner in Raft is no voter'
  file: libs/claim/membership/promotion.go
  code: 'case r == roleLearner:'
  without: 'case false:'
  test: TestOnlyAJoinsPromotionThatTheLogShowsIsTrusted
- name: 'membership: only a join promotes'
  file: libs/claim/membership/promotion.go
  code: 'case n == note{noteVersion, self.ID, learner}:'
  without: 'case false:'
  test: TestOnlyAJoinsPromotionThatTheLogShowsIsTrusted
- name: 'membership: an unconfirmed voter makes no quorum'
  file: libs/claim/membership/leave.go
  code: 'return in.unconfirmed(m)'
  without: 'return false'
  test: TestVoterWhoseJoinIsUnconfirmedCountsForNoQuorum
- name: 'membership: a move that cannot work is refused'
  file: libs/claim/membership/step.go
  code: 'case listed && moveErr != nil:'
  without: 'case false:'
  test: TestJoinerChoosesItsStep
- name: 'scheduling: only its own count removes a store'
  file: services/scheduling/placement/store.go
  code: 'c.drainWaitsFor(s) == ""'
  without: 'c.whyNotProvenEmpty(s) == ""'
  test: TestStoreIsRemovedOnlyOnItsOwnCountOfZero
- name: 'scheduling: the count is newer than the drain'
  file: services/scheduling/placement/inventory.go
  code: 'v.countRequest != 0 && v.answered >= v.countRequest'
  without: 'v.answered > 0'
  test: TestOutdatedCountRemovesNoStore
- name: 'scheduling: a store that reports is not gone'
  file: services/scheduling/placement/drain.go
  code: 'case c.mayBeRunning(s):'
  without: 'case false:'
  test: TestDeadStoreIsRemovedOnlyWhenDeclaredGone
- name: 'scheduling: one report replaces few regions'
  file: services/scheduling/placement/objection.go
  code: 'case len(replaced) == maxReplaced:'
  without: 'case false:'
  test: TestImplausibleReportIsHeldWhileTheRegionsItReplacesAreReported
- name: 'scheduling: a region that is still reported stays'
  file: services/scheduling/placement/inquiry.go
  code: '!outnumbered[r] && !c.noLongerReported(r, d)'
  without: 'r == nil'
  test: TestImplausibleReportIsHeldWhileTheRegionsItReplacesAreReported
- name: 'scheduling: a heartbeat is counted before it is decoded'
  file: services/scheduling/decode.go
  code: 'err := checkHeartbeat(encoded); err != nil'
  without: 'err := checkHeartbeat(encoded); false'
  test: TestOversizedHeartbeatIsRefusedBeforeItIsDecoded
- name: 'scheduling: the keys of the map are limited'
  file: services/scheduling/placement/region.go
  code: 'r.keyBytes() > keyBytesLeft'
  without: 'false'
  test: TestKeysPastTheLimitAreRefused
- name: 'fence: subresources are fenced'
  file: libs/candidate/fence/objects.go
  code: 'rule("*", "*/*")'
  without: 'rule("*", "*")'
  test: TestFenceByPodAdmitsOnlyTheHoldersWrites
  package: libs/candidate
- name: 'fence: a pod''s name is matched whole'
  file: libs/candidate/fence/objects.go
  code: 'strconv.Quote(f.Separator)'
  without: 'strconv.Quote("")'
  test: TestFenceByPodAdmitsOnlyTheHoldersWrites
  package: libs/candidate
- name: 'fence: no other account is refused'
  file: libs/candidate/fence/objects.go
  code: '"request.userInfo.username == " + strconv.Quote(f.userName())'
  without: '"request.userInfo.username.startsWith(" + strconv.Quote("system:serviceaccount:"+f.Namespace) + ")"'
  test: TestFenceByPodAdmitsOnlyTheHoldersWrites
  package: libs/candidate
- name: 'fence: the holder must use the account'
  file: libs/candidate/fence/holder.go
  code: 'uses != account {'
  without: 'uses == "" {'
  test: TestFenceThatWouldLockOutTheLeaderIsNotAdded
  package: libs/candidate
- name: 'fence: a managed manager names its term'
  file: libs/candidate/managed/managed.go
  code: 'term.RESTConfig(server)'
  without: 'server'
  test: TestFenceByTermTellsTwoTermsOfOneNameApart
  package: libs/candidate
- name: 'fence: a server that has stopped watching Leases is noticed'
  file: libs/candidate/fence/prove.go
  code: 'err != nil || order < 0 {'
  without: 'err != nil || order < -1 {'
  test: TestServerThatIsBehindDelaysANewLeaderButUnseatsNone
  package: e2e/tests/fence
- name: 'fence: the work waits until its term is admitted'
  file: libs/candidate/fenced.go
  code: "\t\tif err == nil || ctx.Err() != nil {"
  without: "\t\tif true {"
  test: TestServerThatHasStoppedWatchingLeasesIsNoticed
  package: e2e/tests/fence
- name: 'operator: an orphan is adopted only with the labels of its name'
  file: operators/disaggregated/adopt.go
  code: 'at.labels(set)'
  without: 'labels.Set{v1alpha1.SetLabel: at.labels(set)[v1alpha1.SetLabel]}'
  test: TestOnlyAnOrphanWithTheSetsNameAndLabelsIsAdopted
  package: e2e/tests/operator
  output: was changed
- name: 'operator: an orphan that the cache does not show yet is found'
  file: operators/disaggregated/adopt.go
  code: 'controller != nil && controller.Name == set.Name'
  without: 'controller != nil && false'
  test: TestOrphaningIsSafeWhileACacheIsBehind
  package: e2e/tests/operator
  output: overlooked the orphans
- name: 'operator: a child is created with strict validation'
  file: operators/disaggregated/create.go
  code: 'opts = append(opts, strict)'
  without: ''
  test: TestFieldThatLeaderWorkerSetLacksRollsNothing
  package: e2e/tests/operator
  output: a new set has 2 children
- name: 'operator: a dry run comes before the first step'
  file: operators/disaggregated/act.go
  code: 'if slices.ContainsFunc(children, child.old) {'
  without: 'if false {'
  test: TestFieldThatLeaderWorkerSetLacksRollsNothing
  package: e2e/tests/operator
  output: the objects went from
- name: 'operator: recording a template does not replace pods'
  file: operators/disaggregated/template.go
  code: 'err != nil || !sameTemplate(trial, next)'
  without: 'err != nil'
  test: TestEditedChildIsReportedButWhatAWebhookChangesIsNot
  package: e2e/tests/operator
  output: the upgrade changed
- name: 'operator: a late step scales no child that has changed'
  file: operators/disaggregated/act.go
  code: ', client.MergeFromWithOptimisticLock{}'
  without: ''
  test: TestLateStepDoesNotUndoALaterOne
  package: e2e/tests/operator
  output: the late PATCH
- name: 'operator: a late step deletes no child that has changed'
  file: operators/disaggregated/act.go
  code: ', client.Preconditions{ResourceVersion: &c.ResourceVersion}'
  without: ''
  test: TestLateStepDoesNotUndoALaterOne
  package: e2e/tests/operator
  output: the late DELETE
- name: 'candidate: a term''s client sends no write after the term'
  file: libs/candidate/transport.go
  code: 'err != nil && req.Method != http.MethodGet {'
  without: 'err != nil && false {'
  test: TestTermsClientSendsNoWriteAfterItsDeadline
- name: 'candidate: the fallback takes only a Lease that has expired'
  file: libs/candidate/internal/elector/vacancy.go
  code: ' - v1alpha1.Duration(v.lease)'
  without: ''
  test: TestFallbackTakesTheLeaseOnlyWhenThatIsSafe
  package: libs/candidate
- name: 'candidate: a webhook does not answer from an earlier term''s cache'
  file: libs/candidate/managed/managed.go
  code: 'o.WebhookServer = webhooks.newTerm()'
  without: ''
  test: TestWorksWebhookAnswersFromTheCacheOfTheCurrentTerm
  package: libs/candidate
- name: 'elections: a candidate that has crashed backs off'
  file: operators/election/sync.go
  code: 'length > 0 {'
  without: 'length < 0 {'
  test: TestCandidateThatCrashedSoonDoesNotUnseatItsSuccessor
  package: e2e/tests/election
- name: 'shards: a pulse compares the epoch'
  file: libs/claim/internal/fleet/write.go
  code: 'append(t.Guard(), unchanged(t.keys.Epoch(), epoch))'
  without: 't.Guard()'
  test: TestShardWhoseKeysAreDeletedWaitsForAnOwnerThatHasNotSeenThat
  package: libs/claim/shard
- name: 'shards: a lost shard''s deadline stops'
  file: libs/claim/internal/hold/hold.go
  code: 'h.lastDeadline.CompareAndSwap(nil, &deadline)'
  without: '_ = deadline'
  test: TestDeadlineOfARevokedShardStopsThoughItsWorkerGoesOn
  package: libs/claim/shard
- name: 'shards: a write is guarded'
  file: libs/claim/shard/shard.go
  code: 'comparisons(w.term.ShardGuard(t.Shard, t.Token))'
  without: 'nil'
  test: TestCutOffWorkerLosesItsShardsAndItsLateWrite
- name: 'holders: a revocation spares a later claim'
  file: libs/claim/holders/revoke.go
  code: '[]clientv3.Cmp{isThatTenure}'
  without: '[]clientv3.Cmp{isThatTenure}[:0]'
  test: TestRevokeThatArrivesLateSparesTheNextHolder
- name: 'holders: a revoked term is vacant'
  file: libs/claim/holders/revoke.go
  code: 'vacant.State = entry.Vacant'
  without: 'vacant.State = entry.Released'
  test: TestRevokedTermIsWaitedOutAndGoesToAnother
- name: 'holders: a gap in the history is unknown'
  file: libs/claim/holders/history.go
  code: 'case seenByNext && next.Previous.Direct:'
  without: 'case next.Previous.Direct:'
  test: TestHistoryOfTermsOutlivesCompactionAndShowsItsGaps
- name: 'holders: a revoked primary lets others go first'
  file: libs/claim/election/seat.go
  code: 'return s.longest * 3 / 2'
  without: 'return s.longest'
  test: TestSeatDecides
- name: 'sqlfence: a refused transaction does not run'
  file: libs/sqlfence/internal/protocol/do.go
  code: 'if n != 1 {'
  without: 'if n < 0 {'
  test: TestFormerHolderCannotWrite
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a transaction locks its row'
  file: libs/sqlfence/internal/protocol/sql.go
  code: ' FOR SHARE) locked'
  without: ') locked'
  test: TestSnapshotFromBeforeTheRaiseIsRefused
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a newer row refuses new transactions'
  file: libs/sqlfence/internal/protocol/sql.go
  code: 'name = own.name AND token > own.token'
  without: 'false'
  test: TestRaiseWaitsForALockThatIsNotAFormerHolders
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a raise waits for the older rows'
  file: libs/sqlfence/internal/protocol/raise.go
  code: 'case found.oldest == f.token:'
  without: 'case true:'
  test: TestFrozenHolderIsEndedAndCommitsNothing
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a stale raise is refused'
  file: libs/sqlfence/internal/protocol/raise.go
  code: 'case found.newest > f.token:'
  without: 'case false:'
  test: TestNewerOfTwoSuccessorsWins
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a raise ends a frozen holder'
  file: libs/sqlfence/internal/protocol/sql.go
  code: 'WHERE pg_terminate_backend(l.pid)'
  without: 'WHERE false'
  test: TestFrozenHolderIsEndedAndCommitsNothing
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a raise spares other names'
  file: libs/sqlfence/internal/protocol/sql.go
  code: 'WHERE f.name = $1 AND'
  without: 'WHERE $1::text IS NOT NULL AND'
  test: TestRaiseEndsNoBystander
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a raise spares other databases'
  file: libs/sqlfence/internal/protocol/sql.go
  code: ' AND a.datname = current_database()'
  without: ''
  test: TestRaiseEndsNoBystander
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: a raise spares its own token'
  file: libs/sqlfence/internal/protocol/sql.go
  code: 'f.token < $2'
  without: 'f.token <= $2'
  test: TestRepeatedOrStaleRaiseSparesTheHolder
  package: libs/sqlfence
  tags: postgres
- name: 'sqlfence: an ended context frees a pgx connection'
  file: libs/sqlfence/pgxfence/fence.go
  code: 'context.AfterFunc(ctx,'
  without: 'context.AfterFunc(context.Background(),'
  test: TestEndedContextFreesAnExhaustedPoolAndIsTheCause
  package: libs/sqlfence
  tags: postgres
- name: 'run: the supervisor adopts orphans'
  file: tools/internal/job/process_linux.go
  code: 'unix.PR_SET_CHILD_SUBREAPER, 1,'
  without: 'unix.PR_SET_CHILD_SUBREAPER, 0,'
  test: TestRunLeavesNoDescendantInTheNextTerm
  package: e2e/tests/services
- name: 'run: the supervisor keeps the deadline'
  file: tools/internal/job/supervisor.go
  code: '!s.toldToStop && monotonic() >= s.termAt'
  without: 'false'
  test: TestRunLeavesNoDescendantInTheNextTerm/frozen
  package: e2e/tests/services
- name: 'run: a lost term is a failure'
  file: tools/internal/cli/run_term.go
  code: 'o.Status == 0 && o.lost != nil'
  without: 'false'
  test: TestRunFailsWhenItsTermIsRevokedAndTheHistorySaysSo
  package: e2e/tests/services
- name: 'access: a unary call is checked'
  file: services/host/access.go
  code: 'authorize(ctx, info.FullMethod); err != nil'
  without: 'authorize(ctx, info.FullMethod); err != nil && false'
  test: TestEachMethodIsOpenOnlyToItsCallers
  package: services/scheduling
- name: 'access: so is a stream'
  file: services/host/access.go
  code: 'authorize(stream.Context(), info.FullMethod); err != nil'
  without: 'authorize(stream.Context(), info.FullMethod); err != nil && false'
  test: TestEachMethodIsOpenOnlyToItsCallers
  package: services/scheduling
- name: 'access: only an admin changes the settings'
  file: services/scheduling/admin.go
  code: 's.in.Authorize(ctx, host.Admins)'
  without: 's.in.Authorize(ctx, host.Anyone)'
  test: TestAnyoneReadsTheSettingsButOnlyAnAdminChangesThem
- name: 'access: a service reads its CA bundle for etcd again'
  file: services/host/run.go
  code: 'cfg.Etcd.ReloadCACert = true'
  without: 'cfg.Etcd.ReloadCACert = false'
  test: TestAuthorityIsReplacedUnderLoadWithNoFailedCall
  package: services/tso
- name: 'election controller: it rests after a forbidden write'
  file: operators/election/sync.go
  code: 'max(r.Window-time.Since(r.refusedAt), 0)'
  without: 'time.Duration(0)'
  test: TestRefusedControllerReportsOnceWaitsAndElectsWhenAllowed
  package: e2e/tests/election
- name: 'restore: claims are ended'
  file: tools/internal/backup/database.go
  code: 'db.DeleteRange(kv.Key, nil)'
  without: 'return nil'
  test: TestNoTokenOrTimestampRepeatsAfterARestoreNorAfterASecond
  package: e2e/tests/services
- name: 'restore: so are terms and shards'
  file: tools/internal/backup/database.go
  code: 'db.Put(kv.Key, vacant, lease.NoLease)'
  without: '_ = vacant'
  test: TestNoTokenOrTimestampRepeatsAfterARestoreNorAfterASecond
  package: e2e/tests/services
- name: 'restore: a second one skips further than the first'
  file: tools/internal/backup/restore.go
  code: 'revisionAsTime.UnixMicro()'
  without: 'min(revisionAsTime.UnixMicro(), from.Revision+1_000_000_000)'
  test: TestNoTokenOrTimestampRepeatsAfterARestoreNorAfterASecond
  package: e2e/tests/services
- name: 'restore: the timestamp bound is raised'
  file: tools/internal/backup/timestamps.go
  code: 'tso.At(from)'
  without: 'min(tso.At(from), bounds[key])'
  test: TestNoTokenOrTimestampRepeatsAfterARestoreNorAfterASecond
  package: e2e/tests/services
- name: 'restore: a backup is from a member that is up to date'
  file: tools/internal/backup/save.go
  code: 'err != nil || s.Stale'
  without: 'true'
  test: TestBackupAvoidsMembersThatAreSilentOrBehind
  package: e2e/tests/services
- name: 'restore: a client with an old auth token is refused, not kept waiting'
  file: tools/internal/backup/restore.go
  code: 'db.raiseRaftIndex(member, uint64(revision)), '
  without: ''
  test: TestBackupNeedsRootAndAClientThatWasLoggedInGoesOnAfterTheRestore
  package: e2e/tests/services
- name: 'console: a host name of another site is refused'
  file: tools/console/handler.go
  code: 'if !c.allowsHost(r.Host) {'
  without: 'if false {'
  test: TestUsersTextStaysTextAndOtherHostsAreRefused
  package: e2e/tests/browser
  tags: browser
  output: want 421
- name: 'console: so is a control that another origin asks for'
  file: tools/console/handler.go
  code: 'http.NewCrossOriginProtection().Handler(c.cfg.Addition)'
  without: 'c.cfg.Addition'
  test: TestEachControlOfTheDemoSaysWhatItObserved
  package: e2e/tests/browser
  tags: browser
  output: was not refused
- name: 'console: after a stall the journal reads again'
  file: libs/claim/internal/store/follow.go
  code: 'return f.wanted != nil && heard.Sub(last) > 3*f.maxSilence'
  without: 'return last.IsZero()'
  test: TestPageSaysHowOldItIsAndRecoversByItself
  package: e2e/tests/browser
  tags: browser
  output: the page says
