//! The targets under libFuzzer. `fuzz/run` builds and calls it.

#![allow(unsafe_code, reason = "libFuzzer is a C library")]

use std::ffi::{CString, c_char, c_int, c_uint};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, panic, process, ptr, slice};

use anyhow::{Context, Result, bail};
use headgate_fuzz::{TARGETS, Target};

static RUNNING: OnceLock<&Target> = OnceLock::new();
static ACCEPTED: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        check: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
    fn LLVMFuzzerMutate(bytes: *mut u8, length: usize, room: usize) -> usize;
    safe fn atexit(last: extern "C" fn()) -> c_int;
}

fn main() -> Result<()> {
    let named = |name: &str| TARGETS.iter().find(|target| target.name == name).context("no such target");
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["list"] => TARGETS.iter().for_each(|target| println!("{}", target.name)),
        ["seed", name, folder] => {
            let seeds = (named(name)?.seeds)();
            fs::create_dir_all(folder)?;
            for (number, seed) in seeds.iter().enumerate() {
                fs::write(Path::new(folder).join(format!("seed-{number}")), seed)?;
            }
        }
        ["run", name, ref rest @ ..] => process::exit(drive(named(name)?, rest)?),
        _ => bail!("say list, seed TARGET FOLDER, or run TARGET and libFuzzer's arguments"),
    }
    Ok(())
}

fn drive(target: &'static Target, arguments: &[&str]) -> Result<c_int> {
    RUNNING.get_or_init(|| target);
    // An abort is what makes libFuzzer keep the input.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        process::abort();
    }));
    atexit(tell_accepted);
    let words = [&target.name].into_iter().chain(arguments).map(|word| Ok(CString::new(*word)?.into_raw()));
    let mut words = words.collect::<Result<Vec<_>>>()?;
    let mut count = c_int::try_from(words.len())?;
    words.push(ptr::null_mut());
    // SAFETY: these are a C program's arguments, and they outlive the call.
    Ok(unsafe { LLVMFuzzerRunDriver(&mut count, &mut words.as_mut_ptr(), check) })
}

/// A target that accepts next to nothing tests only its parser's first line.
extern "C" fn tell_accepted() {
    eprintln!("{} inputs were accepted", ACCEPTED.load(Ordering::Relaxed));
}

unsafe extern "C" fn check(bytes: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer lends that many bytes, and never a null pointer.
    let input = unsafe { slice::from_raw_parts(bytes, length) };
    ACCEPTED.fetch_add(RUNNING.get().is_some_and(|target| (target.check)(input)).into(), Ordering::Relaxed);
    0
}

#[unsafe(export_name = "LLVMFuzzerCustomMutator")]
unsafe extern "C" fn change(bytes: *mut u8, length: usize, room: usize, seed: c_uint) -> usize {
    // SAFETY: libFuzzer lends `room` bytes, of which the first `length` are the input.
    unsafe {
        let text = str::from_utf8(slice::from_raw_parts(bytes, length)).ok();
        match text
            .and_then(|text| RUNNING.get()?.change?(text, seed.into()))
            .filter(|text| text.len() <= room)
        {
            Some(text) => {
                ptr::copy_nonoverlapping(text.as_ptr(), bytes, text.len());
                text.len()
            }
            None => LLVMFuzzerMutate(bytes, length, room),
        }
    }
}
