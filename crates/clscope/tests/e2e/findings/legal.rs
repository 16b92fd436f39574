//! Programs that look wrong and are not.

use super::checked;
use crate::support::{Case, Json, fake_drivers, program};

#[track_caller]
fn assert_unaccused(case: &Case, scene: &str) {
    let check = checked(&case.record(&["--quiet"], program("legal"), &[scene]));
    for finding in check["findings"].items() {
        assert!(
            finding["severity"] == "note" || finding["saving_ns"].is_u64(),
            "{scene}: {finding}"
        );
    }
    assert!(!check["skipped"].items().iter().any(|it| it["rule"] == "race"), "{scene}: {check}");
}

#[test]
fn unusual_uses_of_memory_and_callbacks_are_not_accused() {
    for scene in ["shared_halves", "link_callback", "held_map", "staging", "empty_launch"] {
        assert_unaccused(&Case::on_pocl(), scene);
    }
}

#[test]
fn semaphores_command_buffers_and_default_queues_are_not_accused() {
    for scene in ["semaphore", "default_queue", "changed_recording"] {
        assert_unaccused(&Case::on(&fake_drivers()).with("FAKE_MODERN", "1"), scene);
    }
}
