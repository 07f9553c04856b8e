#![no_main]

/// The PNG library panics on some damage, such as a palette that is not whole colours. forebay reports
/// that as an error.
fn start() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("/png-")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: start(), |file: &[u8]| {
    forebay::fuzzing::region(file);
});
