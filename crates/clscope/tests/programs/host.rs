//! A thread of Rust that works while the main one waits for it.

use std::time::Instant;

#[link(name = "OpenCL")]
unsafe extern "C" {
    fn clGetPlatformIDs(room: u32, platforms: *mut usize, count: *mut u32) -> i32;
}

#[inline(never)]
fn stir() {
    let began = Instant::now();
    while began.elapsed().as_millis() < 500 {
        (0..100_000).for_each(|number| _ = std::hint::black_box(number));
    }
}

fn main() {
    // SAFETY: it is given no room, and a place for the count.
    unsafe { clGetPlatformIDs(0, std::ptr::null_mut(), &mut 0) };
    std::thread::spawn(stir).join().unwrap();
}
