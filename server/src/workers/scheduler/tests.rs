use futures::{FutureExt, future::BoxFuture};

use super::*;

/// Queues the steps behind a busy slot, and returns the order in which they then run.
fn order(scheduler: &Arc<Scheduler>, steps: &[(&Ticket, u64)]) -> Vec<usize> {
    let first = scheduler.ticket(Caller { client: u64::MAX, ..Caller::default() });
    let mut running = first.slot(0).now_or_never();
    let mut waiting: Vec<(usize, BoxFuture<'_, Slot>)> =
        steps.iter().map(|(ticket, cost)| ticket.slot(*cost).boxed()).enumerate().collect();
    let mut order = Vec::new();
    assert!(waiting.iter_mut().all(|(_, step)| step.now_or_never().is_none()));
    while running.take().is_some() {
        waiting.retain_mut(|(index, step)| {
            let Some(slot) = step.now_or_never() else { return true };
            assert!(running.replace(slot).is_none(), "two steps hold the one slot");
            order.push(*index);
            false
        });
    }
    order
}

fn ticket(scheduler: &Arc<Scheduler>, client: u64, priority: Priority) -> Ticket {
    scheduler.ticket(Caller { client, priority, ..Caller::default() })
}

#[test]
fn the_costliest_unit_of_a_request_runs_first() {
    let scheduler = Scheduler::new(1, 0, [1], u64::MAX);
    let one = ticket(&scheduler, 1, Priority::Interactive);
    assert_eq!(order(&scheduler, &[(&one, 5), (&one, 9), (&one, 7)]), [1, 2, 0]);
}

#[test]
fn interactive_requests_go_before_batch_ones() {
    let scheduler = Scheduler::new(1, 0, [1], u64::MAX);
    let batch = ticket(&scheduler, 1, Priority::Batch);
    let interactive = ticket(&scheduler, 2, Priority::Interactive);
    assert_eq!(order(&scheduler, &[(&batch, 9), (&interactive, 1), (&interactive, 1)]), [1, 2, 0]);
}

#[test]
fn a_client_with_many_requests_and_units_takes_turns_with_another() {
    let scheduler = Scheduler::new(1, 0, [1], u64::MAX);
    let greedy: Vec<_> = (0..10).map(|_| ticket(&scheduler, 1, Priority::Batch)).collect();
    let modest = ticket(&scheduler, 2, Priority::Batch);
    let mut steps: Vec<_> = greedy.iter().cycle().take(1000).map(|each| (each, 9)).collect();
    steps.extend([(&modest, 1), (&modest, 1)]);
    assert_eq!(order(&scheduler, &steps)[..4], [0, 1000, 1, 1001]);
}

#[test]
fn tenants_take_turns_whatever_their_clients_and_priorities() {
    let scheduler = Scheduler::new(1, 0, [1, 1], u64::MAX);
    let many: Vec<_> = (0..3).map(|n| ticket(&scheduler, n, Priority::Interactive)).collect();
    let other = scheduler.ticket(Caller {
        tenant: TenantId(1),
        client: 9,
        priority: Priority::Batch,
        ..Caller::default()
    });
    let mut steps: Vec<_> = many.iter().map(|each| (each, 1)).collect();
    steps.extend([(&other, 1), (&other, 1)]);
    assert_eq!(order(&scheduler, &steps), [3, 0, 4, 1, 2]);
}

#[test]
fn a_tenant_at_its_limit_leaves_the_other_slots_free() {
    let scheduler = Scheduler::new(2, 0, [1, 2], u64::MAX);
    let limited = ticket(&scheduler, 1, Priority::Interactive);
    let other = scheduler.ticket(Caller { tenant: TenantId(1), ..Caller::default() });
    let running = limited.slot(0).now_or_never().unwrap();
    let mut waiting = limited.slot(0).boxed();
    assert!((&mut waiting).now_or_never().is_none());
    drop(other.slot(0).now_or_never().unwrap());
    assert!((&mut waiting).now_or_never().is_none());
    drop(running);
    assert!(waiting.now_or_never().is_some());
    assert_eq!(scheduler.free(), 2);
}

fn small(scheduler: &Arc<Scheduler>, tenant: usize, priority: Priority) -> Ticket {
    let caller = Caller { tenant: TenantId(tenant), priority, ..Caller::default() };
    scheduler.ticket(caller.with_module(b"small"))
}

#[test]
fn an_express_slot_is_for_a_small_interactive_request_that_holds_no_other() {
    let scheduler = Scheduler::new(1, 1, [usize::MAX], u64::MAX);
    let first = small(&scheduler, 0, Priority::Interactive);
    let large = ticket(&scheduler, 1, Priority::Interactive);
    let running = first.slot(0).now_or_never().unwrap();
    assert_eq!(scheduler.free(), 0, "an ordinary slot goes first");
    let batch = small(&scheduler, 0, Priority::Batch);
    for each in [&first, &large, &batch] {
        assert!(each.slot(0).now_or_never().is_none());
    }

    // It loses the ordinary slot to one that has waited longer, and so holds none.
    let (mut second_step, mut other) = (first.slot(0).boxed(), large.slot(0).boxed());
    assert!((&mut second_step).now_or_never().is_none());
    assert!((&mut other).now_or_never().is_none());
    drop(running);
    let both = (second_step.now_or_never(), other.now_or_never());
    assert!(both.0.is_some() && both.1.is_some());
    assert!(small(&scheduler, 0, Priority::Interactive).slot(0).now_or_never().is_none());
}

#[test]
fn an_express_slot_counts_against_its_tenants_limit() {
    let scheduler = Scheduler::new(1, 2, [1, 1], u64::MAX);
    let _running = small(&scheduler, 0, Priority::Batch).slot(0).now_or_never().unwrap();
    let slot = |tenant| small(&scheduler, tenant, Priority::Interactive).slot(0).now_or_never();
    assert!(slot(0).is_none());
    let express = slot(1).unwrap();
    assert!(slot(1).is_none());
    drop(express);
    assert!(slot(1).is_some());
}

#[test]
fn newcomers_do_not_overtake_a_request_that_has_begun() {
    let scheduler = Scheduler::new(1, 0, [1], u64::MAX);
    let begun = ticket(&scheduler, 1, Priority::Interactive);
    drop(begun.slot(0).now_or_never());
    let [same, other] = [1, 2].map(|client| ticket(&scheduler, client, Priority::Interactive));
    assert_eq!(order(&scheduler, &[(&same, 1), (&other, 1), (&begun, 1)]), [2, 1, 0]);
}

#[test]
fn a_cancelled_step_loses_no_slot() {
    let scheduler = Scheduler::new(1, 0, [1], u64::MAX);
    let one = ticket(&scheduler, 1, Priority::Interactive);
    let running = one.slot(0).now_or_never();
    assert!(one.slot(0).now_or_never().is_none());
    let mut granted_then_dropped = one.slot(0).boxed();
    assert!((&mut granted_then_dropped).now_or_never().is_none());
    drop(running);
    drop(granted_then_dropped);
    assert!(one.slot(0).now_or_never().is_some());
}

#[test]
fn newcomers_wait_while_the_started_hold_the_budget() {
    let scheduler = Scheduler::new(1, 0, [], 100);
    let starts = |ticket: &Ticket, bytes| ticket.start(bytes).now_or_never().is_some();
    let [first, second, third] = [(); 3].map(|()| scheduler.ticket(Caller::default()));
    assert!(starts(&first, 60) && starts(&second, 5000));
    let mut waiting = third.start(1).boxed();
    assert!((&mut waiting).now_or_never().is_none());
    assert!(first.slot(0).now_or_never().is_some());

    let usual = Caller::default();
    for other in [
        Caller { is_small: true, ..usual },
        Caller { tenant: TenantId(1), ..usual },
        Caller { priority: Priority::Batch, ..usual },
    ] {
        let [one, two] = [(); 2].map(|()| scheduler.ticket(other));
        assert!(starts(&one, 30) && !starts(&two, 30), "{other:?}");
    }
    drop(second);
    assert!(waiting.now_or_never().is_some());
}
