//! Connections, from the first to a shutdown.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::time::sleep;

use super::limits::HEAD_BYTES;
use super::{App, dispatch};
use crate::output::note;

/// Out of file descriptors, accepting again at once would only spin.
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    socket: TcpListener,
    signals: Signals,
    runtime: Runtime,
}

impl Listener {
    /// Signals are caught from here on, so one that follows the printed address finds a server that stops well.
    pub(crate) fn bind(host: &str, port: u16) -> io::Result<Self> {
        let runtime = Runtime::new()?;
        let (socket, signals) =
            runtime.block_on(async { io::Result::Ok((TcpListener::bind((host, port)).await?, Signals::new()?)) })?;
        Ok(Self { address: socket.local_addr()?, socket, signals, runtime })
    }

    /// After a signal, it answers the requests that have begun. A second signal ends that wait.
    pub(crate) fn serve(self, app: App, playground: Option<PathBuf>) {
        let (Self { socket, mut signals, runtime, .. }, app) = (self, Arc::new(app));
        let (service, open) = (TowerToHyperService::new(dispatch::router(&app, playground)), GracefulShutdown::new());
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(app.limits.read_timeout).max_buf_size(HEAD_BYTES);
        // The buffer may grow past its size in one read.
        http.max_header_size(HEAD_BYTES);
        runtime.block_on(async {
            loop {
                let accepted = tokio::select! {
                    accepted = socket.accept() => accepted,
                    () = signals.next() => break,
                };
                match accepted {
                    Ok((stream, _)) => {
                        _ = stream.set_nodelay(true);
                        tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), service.clone())));
                    }
                    Err(error) => {
                        note(format_args!("dimgate: cannot accept a connection: {error}"));
                        sleep(PAUSE).await;
                    }
                }
            }
            drop(socket);
            note("dimgate: stopping");
            tokio::select! {
                () = open.shutdown() => {}
                () = sleep(app.limits.request_timeout) => {}
                () = signals.next() => {}
            }
        });
        // Work whose client has left gets a moment to commit. `app` outlives the runtime, since a store may
        // have a runtime of its own, which cannot be dropped inside another.
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let Self([interrupt, terminate]) = self;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
