//! Threads, a panic that unwinds, and a child process.
use std::{collections::BTreeMap, env, panic, process::Command, thread};

fn count_words() -> usize {
    let words: BTreeMap<_, _> = (0..200_000).map(|n| (n.to_string(), vec![n; 9])).collect();
    words.len()
}

fn main() {
    let workers: Vec<_> = (0..4).map(|_| thread::spawn(count_words)).collect();
    let total: usize = workers.into_iter().map(|w| w.join().unwrap()).sum();
    panic::set_hook(Box::new(|_| {}));
    let panicked = thread::spawn(|| panic!("unwind")).join().is_err();
    println!("{total} {panicked}");
    if env::args().len() == 1 {
        let child = Command::new("./workers").arg("child").status().unwrap();
        println!("{child}");
    }
}
