//! A call from Rust. A test finds a line by the word in the comment that ends it.

mod solver {
    #[link(name = "OpenCL")]
    unsafe extern "C" {
        safe fn clGetPlatformIDs(capacity: u32, platforms: usize, count: Option<&mut u32>) -> i32;
    }

    pub fn refused() -> bool {
        clGetPlatformIDs(0, 0, None) != 0 // refused
    }
}

fn main() {
    assert!(solver::refused()); // main
}
