use headgate_store::testing::{execute, fresh};

use super::*;

fn stopped(scope: StopScope) -> Memory {
    Memory::halted(Stop { scope, by: Name::literal("Ana"), since: Timestamp::UNIX_EPOCH }, None, &[])
}

#[test]
fn a_disk_that_fails_every_minute_raises_few_alarms_and_the_last_one_clears() {
    let mut alarm = Damper::default();
    let changes = (0..86_400).filter(|second| alarm.changes(second % 60 == 0)).count();
    assert!(changes < 16 && alarm.raised, "{changes}");
    assert_eq!((0..Damper::LONGEST_HOLD).filter(|_| alarm.changes(false)).count(), 1);
}

#[test]
fn a_damaged_memory_is_kept_aside_and_water_starts_stopped() {
    let (_directory, folder, store) = fresh();
    write(&store, Some(&stopped(StopScope::Water)), &[], &[]).wait().unwrap();
    execute(&store, "UPDATE control_memory SET document = replace(document, 'Ana', 'Anc')");
    let (memory, _) = recall(&store);
    let memory = serde_json::to_value(memory).unwrap();
    assert_eq!(memory["stop"]["by"], "Headgate");
    assert_eq!(memory["unannounced"][0], "memory_lost");
    store.flush().wait().unwrap();
    assert_eq!(store::inspect(&folder).set_aside, ["control_memory 1"]);
}
