//! Runs the supervisor's listeners on a thread of their own.
//!
//! The worker times them, so they must answer however long the supervisor is busy with other work.

use std::sync::OnceLock;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::kernel::errno;

/// The thread starts with the first service. Dropping this ends it, and closes every listener.
#[derive(Default)]
pub(crate) struct Services(OnceLock<std::io::Result<Running>>);

struct Running {
    runtime: Handle,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

fn start() -> std::io::Result<Running> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
    let handle = runtime.handle().clone();
    let (stop, stopped) = oneshot::channel();
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(move || drop(runtime.block_on(stopped)))?;
    Ok(Running { runtime: handle, stop, thread })
}

impl Services {
    pub fn serve(&self, service: impl Future<Output = ()> + Send + 'static) -> Result<(), String> {
        let running = self.0.get_or_init(start).as_ref();
        let running = running.map_err(|error| errno::explain("starting a thread for a listener", errno::of(error)))?;
        running.runtime.spawn(service);
        Ok(())
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        if let Some(Ok(Running { stop, thread, .. })) = self.0.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}
