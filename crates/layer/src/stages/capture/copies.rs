//! Our own commands on the program's queue, which copy a launch's memory to the host.
//!
//! None of them blocks, and a wait for them always gives up in the end. So the program gets to do
//! whatever the launch is waiting for.

use super::layout::{Origin, Piece};
use super::lease::Lease;
use super::queue::Queue;
use crate::base::loader::Loader;
use clscope_api::cl::*;
use clscope_api::{Id, status_name};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_micros(200);

/// Our reference to the event of a command of ours.
pub struct Event {
    loader: &'static Loader,
    pub handle: u64,
    /// Once a kernel has destroyed its context, NVIDIA's driver gives an error even for finished commands.
    was_complete: AtomicBool,
}

impl Event {
    pub fn status(&self) -> i32 {
        if self.was_complete.load(Acquire) {
            return CL_COMPLETE;
        }
        let event = [self.handle];
        // SAFETY: we hold the event.
        let status = unsafe { self.loader.query(Id::clGetEventInfo, &event) }
            .int(CL_EVENT_COMMAND_EXECUTION_STATUS)
            .unwrap_or(CL_INVALID_EVENT);
        self.was_complete.fetch_or(status == CL_COMPLETE, AcqRel);
        status
    }

    pub fn wait(&self, timeout: Duration) {
        let began = Instant::now();
        while self.status() > CL_COMPLETE && began.elapsed() < timeout {
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { self.loader.status(Id::clReleaseEvent, &[self.handle]) };
    }
}

impl Queue {
    /// # Safety
    /// The arguments must be valid for the function, which may be an extension's.
    unsafe fn call(&self, id: Id, args: &[u64]) -> i32 {
        // SAFETY: the caller's contract; the address is the platform's for this function.
        unsafe {
            let real = self.loader.address_on(self.platform, id);
            real.map_or(CL_INVALID_OPERATION, |real| self.loader.call_at(real, id, args) as i32)
        }
    }
}

/// A chain of commands, each after the one before, and the memory that they write.
#[derive(Default)]
pub struct Copies {
    /// What the first command waits for.
    first_waits: Vec<u64>,
    pub last: Option<Arc<Event>>,
    contents: Vec<Vec<u8>>,
    /// On the allocations that they read.
    leases: Vec<Lease>,
}

fn failure(id: Id, status: i32) -> String {
    let status = status_name(status).map_or_else(|| status.to_string(), String::from);
    format!("its memory could not be read: {} failed with {status}", id.function().name)
}

impl Copies {
    pub fn after(events: Vec<u64>) -> Self {
        Self { first_waits: events, last: None, contents: Vec::new(), leases: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.contents.len()
    }

    /// `CL_COMPLETE`, above it while they are under way, or an error.
    pub fn status(&self) -> i32 {
        self.last.as_ref().map_or(CL_COMPLETE, |event| event.status())
    }

    /// Each region's contents, once all have arrived.
    pub fn contents(&self) -> Option<&[Vec<u8>]> {
        (self.status() == CL_COMPLETE).then_some(&self.contents)
    }

    pub fn wait(&self, queue: &Queue, timeout: Duration) {
        if let Some(event) = &self.last {
            // SAFETY: the queue is live.
            unsafe { queue.call(Id::clFlush, &[queue.handle]) };
            event.wait(timeout);
        }
    }

    /// # Safety
    /// `args` must be valid between the command's queue and its wait list, until it has finished.
    unsafe fn enqueue(&mut self, queue: &Queue, id: Id, args: &[u64]) -> Result<(), String> {
        let waits = self.last.as_ref().map_or(self.first_waits.clone(), |last| vec![last.handle]);
        let list = if waits.is_empty() { 0 } else { waits.as_ptr() as u64 };
        let mut handle = 0;
        let tail = [waits.len() as u64, list, &raw mut handle as u64];
        // SAFETY: the caller's contract; the events are ours, or those of the program's call.
        match unsafe { queue.call(id, &[&[queue.handle], args, &tail].concat()) } {
            CL_SUCCESS => {
                self.last = Some(Arc::new(Event {
                    loader: queue.loader,
                    handle,
                    was_complete: false.into(),
                }))
            }
            status => return Err(failure(id, status)),
        }
        Ok(())
    }

    /// Enqueues the copy of one more region.
    ///
    /// # Safety
    /// `origin` must be live and have `size` bytes.
    pub unsafe fn read(&mut self, queue: &Queue, origin: &Origin, size: u64) -> Result<(), String> {
        let mut room = Vec::new();
        room.try_reserve_exact(size as usize).map_err(|_| "the host has too little memory")?;
        room.resize(size as usize, 0);
        let host = room.as_mut_ptr() as u64;
        self.contents.push(room);
        let corner = [0u64; 3];
        // SAFETY: the caller's contract; `host` is not freed while a command may write to it.
        unsafe {
            match *origin {
                Origin::Pointer { address, copy, ref lease } => {
                    self.leases.push(lease.clone());
                    self.enqueue(queue, copy, &[0, host, address, size])
                }
                Origin::Buffers(ref pieces) => {
                    let mut host = host;
                    for &Piece { handle, offset, size, closed } in pieces {
                        if closed {
                            let copy = |staging| vec![handle, staging, offset, 0, size];
                            self.read_by_copy(queue, Id::clEnqueueCopyBuffer, copy, size, host)?;
                        } else {
                            self.enqueue(
                                queue,
                                Id::clEnqueueReadBuffer,
                                &[handle, 0, offset, size, host],
                            )?;
                        }
                        host += size;
                    }
                    Ok(())
                }
                Origin::Image { handle, extent, closed } => {
                    let (corner, extent) = (corner.as_ptr() as u64, extent.as_ptr() as u64);
                    if closed {
                        let copy = |staging| vec![handle, staging, corner, extent, 0];
                        self.read_by_copy(queue, Id::clEnqueueCopyImageToBuffer, copy, size, host)
                    } else {
                        let args = [handle, 0, corner, extent, 0, 0, host];
                        self.enqueue(queue, Id::clEnqueueReadImage, &args)
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::enqueue`], with a copy of `size` bytes to the buffer that `args` is given.
    unsafe fn read_by_copy(
        &mut self,
        queue: &Queue,
        id: Id,
        args: impl FnOnce(u64) -> Vec<u64>,
        size: u64,
        host: u64,
    ) -> Result<(), String> {
        let mut status = CL_INVALID_OPERATION;
        let request = [queue.context, CL_MEM_READ_WRITE, size, 0, &raw mut status as u64];
        // SAFETY: the caller's contract; a released buffer lasts until its commands have finished.
        unsafe {
            let staging = queue.loader.call(Id::clCreateBuffer, &request).filter(|&it| it != 0);
            let staging = staging.ok_or_else(|| failure(Id::clCreateBuffer, status))?;
            let enqueued = self.enqueue(queue, id, &args(staging)).and_then(|()| {
                self.enqueue(queue, Id::clEnqueueReadBuffer, &[staging, 0, 0, size, host])
            });
            queue.loader.status(Id::clReleaseMemObject, &[staging]);
            enqueued
        }
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        // After a failure too, it is not known that the driver has stopped copying.
        if self.status() != CL_COMPLETE {
            std::mem::forget((
                std::mem::take(&mut self.contents),
                std::mem::take(&mut self.leases),
            ));
        }
    }
}
