//! On Grace, a GPU shares its PCIe switch with a ConnectX-8's DMA function, not with the NIC itself.
//!
//! The shape and the settings are those that rdma-core's `rdma_topo` checks:
//! root port, switch, then the DMA function on one port and a second switch with the GPU on another.

use fabric_doctor_parsers::Metric;

use super::{ComponentKind, Machine};

/// The bridges above such a GPU, from its own slot to the root port.
const DEPTH: usize = 5;

/// The shared switch's two ports, and the function below the first.
#[derive(Debug, Clone, Copy)]
pub struct DataDirect<'m> {
    pub function: &'m str,
    pub toward_function: &'m str,
    pub toward_gpu: &'m str,
}

impl Machine<'_> {
    /// By the tree's shape alone. Only lspci tells what the function is.
    pub fn may_be_data_direct(&self, gpu: &str) -> Option<DataDirect<'_>> {
        let above: [&str; DEPTH] = self.above(gpu).try_into().ok()?;
        let [_, _, toward_gpu, shared, root] = above;
        let mut others = self.components.iter().filter(|(key, _)| {
            *key != gpu && !above.contains(&key.as_str()) && self.above(key).contains(&root)
        });
        let pair = [others.next()?, others.next()?];
        let (function, component) = pair.into_iter().find(|(key, _)| self.above(key).len() == 3)?;
        let &[toward_function, upstream, _] = &self.above(function)[..] else { return None };
        (others.next().is_none() && upstream == shared && component.kind() == ComponentKind::Device)
            .then_some(DataDirect { function, toward_function, toward_gpu })
    }

    pub fn data_direct(&self, gpu: &str) -> Option<DataDirect<'_>> {
        self.may_be_data_direct(gpu).filter(|path| {
            let maker = self.components[path.function].port.facts.text(Metric::PcieDescription);
            maker.is_some_and(|maker| maker.contains("Mellanox"))
        })
    }
}
