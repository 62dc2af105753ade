//! Notices Ctrl-C during a long wait, without taking the signal from the program.
#![allow(unsafe_code)]

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, c_int, c_void, sigaction, siginfo_t};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

static SIGNALS: AtomicUsize = AtomicUsize::new(0);
/// The program's own handler, and whether that takes three arguments.
static HANDLER: AtomicUsize = AtomicUsize::new(0);
static TAKES_INFO: AtomicBool = AtomicBool::new(false);
/// How many watches there are, and the action that the first of them replaced.
static WATCHES: Mutex<(usize, Option<sigaction>)> = Mutex::new((0, None));

/// While one lives, a SIGINT is counted before it goes to the program's handler. If the program has
/// none, the signal ends it or is ignored, as before.
pub(crate) struct InterruptWatch {
    earlier_signals: usize,
}

impl InterruptWatch {
    pub fn new() -> Self {
        let (count, replaced) = &mut *WATCHES.lock();
        *count += 1;
        let own = exchange(None);
        if *count == 1 && ![SIG_DFL, SIG_IGN, relay_address()].contains(&own.sa_sigaction) {
            HANDLER.store(own.sa_sigaction, SeqCst);
            TAKES_INFO.store(own.sa_flags & SA_SIGINFO != 0, SeqCst);
            exchange(Some(&sigaction {
                sa_sigaction: relay_address(),
                sa_flags: own.sa_flags | SA_SIGINFO,
                ..own
            }));
            *replaced = Some(own);
        }
        Self { earlier_signals: SIGNALS.load(SeqCst) }
    }

    pub fn is_interrupted(&self) -> bool {
        SIGNALS.load(SeqCst) != self.earlier_signals
    }
}

impl Drop for InterruptWatch {
    fn drop(&mut self) {
        let (count, replaced) = &mut *WATCHES.lock();
        *count -= 1;
        // The program may have set another handler meanwhile.
        if let Some(own) = replaced.take_if(|_| *count == 0)
            && exchange(None).sa_sigaction == relay_address()
        {
            exchange(Some(&own));
        }
    }
}

/// Sets the action for SIGINT, if one is given, and gives the one that there was.
fn exchange(new: Option<&sigaction>) -> sigaction {
    // SAFETY: zeros are a valid action, and a new one is the program's own or relays to that.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(SIGINT, new.map_or(std::ptr::null(), std::ptr::from_ref), &mut old);
        old
    }
}

type InfoHandler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

fn relay_address() -> usize {
    relay as InfoHandler as usize
}

extern "C" fn relay(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    SIGNALS.fetch_add(1, SeqCst);
    let handler = HANDLER.load(SeqCst);
    // SAFETY: it is the handler that the program installed, and its flags said which kind.
    unsafe {
        match TAKES_INFO.load(SeqCst) {
            true => std::mem::transmute::<usize, InfoHandler>(handler)(signal, info, context),
            false => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
