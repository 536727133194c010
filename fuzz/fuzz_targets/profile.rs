//! A stored profile does not differ from itself.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(record) = llzk::ProfileRecord::from_json(bytes) {
        assert!(record.changes_since(&record).is_empty());
    }
});
