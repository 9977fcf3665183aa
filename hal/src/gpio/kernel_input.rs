//! Input lines through the kernel's character device, which does the debouncing and counting.

use std::time::Duration;

use gpiocdev::line::{Bias, EdgeDetection, EdgeKind};
use gpiocdev::request::Request;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Line;
use super::input::{Edge, Edges, Input, Inputs};
use super::kernel::{Kernel, on_line};
use crate::Fault;
use crate::pi::{InputLine, Pull};

/// A pull resistor takes a moment to charge a long cable, which must not pass for an edge.
const SETTLE: Duration = Duration::from_millis(5);
/// More than the kernel holds, so that only a line that never rests can reach it.
const MOST_EDGES: usize = 64;

impl Inputs for Kernel {
    type Input = AsyncFd<Request>;

    fn watch(&self, line: &InputLine, edges: Edges) -> Result<Self::Input, Fault> {
        let mut builder = on_line(line.chip.as_deref(), line.line, line.polarity)?;
        builder.as_input().with_bias(match line.pull {
            Pull::Up => Bias::PullUp,
            Pull::Down => Bias::PullDown,
            Pull::None => Bias::Disabled,
        });
        let request = builder.request().map_err(Fault::unreachable)?;
        std::thread::sleep(SETTLE);
        builder.with_debounce_period(line.debounce).with_edge_detection(match edges {
            Edges::Both => EdgeDetection::BothEdges,
            Edges::ToActive => EdgeDetection::RisingEdge,
        });
        request.reconfigure(&builder.config()).map_err(Fault::unreachable)?;
        #[allow(unsafe_code, reason = "a request owns its one descriptor, and closes it only when dropped")]
        unsafe { AsyncFd::register_with_interest(request, Interest::READABLE) }.map_err(Fault::unreachable)
    }
}

impl Input for AsyncFd<Request> {
    fn is_active(&self) -> Result<bool, Fault> {
        self.get_ref().is_on()
    }

    fn take_edges(&self) -> Result<Vec<Edge>, Fault> {
        let (request, mut edges) = (self.get_ref(), Vec::new());
        while edges.len() < MOST_EDGES && request.has_edge_event().map_err(Fault::unreachable)? {
            let event = request.read_edge_event().map_err(Fault::unreachable)?;
            edges.push(Edge { is_active: event.kind == EdgeKind::Rising, number: event.line_seqno });
        }
        Ok(edges)
    }

    async fn stirred(&self) {
        if let Ok(mut ready) = self.readable().await {
            ready.clear_ready();
        }
    }
}
