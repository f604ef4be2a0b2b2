//! The places where memory lives, in order of distance.

use std::cmp::Reverse;

use super::{Link, Machine, Slot, Speed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Device(Slot),
    Host,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClosestPolicy {
    #[default]
    Distance,
    /// CUDASTF's order: the next indices in turn, then the host, and round again.
    Ring,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub node: Node,
    pub link: Option<Link>,
    pub gb_per_s: Option<f64>,
}

/// From near to far.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Itself,
    Direct(Reverse<Speed>),
    Host,
    BeyondHost,
}

impl Machine {
    /// Every node, beginning with `origin` itself.
    pub fn closest(&self, origin: Node, policy: ClosestPolicy) -> Vec<Neighbour> {
        let mut nodes: Vec<_> = self.all().iter().map(Node::Device).chain([Node::Host]).collect();
        match (policy, origin) {
            (ClosestPolicy::Distance, _) => {
                nodes.sort_by_cached_key(|&node| self.distance(origin, node));
            }
            (ClosestPolicy::Ring, Node::Device(slot)) => nodes.rotate_left(slot),
            (ClosestPolicy::Ring, Node::Host) => nodes.rotate_right(1),
        }
        let neighbour = |node| {
            let (link, speed) = self.way(origin, node);
            Neighbour { node, link, gb_per_s: speed.gb_per_s() }
        };
        nodes.into_iter().map(neighbour).collect()
    }

    fn way(&self, from: Node, to: Node) -> (Option<Link>, Speed) {
        match (from, to) {
            (Node::Device(from), Node::Device(to)) if from != to => {
                (self.links[from][to], self.speeds().between(from, to))
            }
            (Node::Device(slot), Node::Host) | (Node::Host, Node::Device(slot)) => {
                (self.devices[slot].host_link(), self.speeds().to_host(slot))
            }
            _ => (Some(Link::Same), Speed::UNKNOWN),
        }
    }

    fn distance(&self, from: Node, to: Node) -> Distance {
        let (link, speed) = self.way(from, to);
        match (from, to) {
            _ if from == to => Distance::Itself,
            (Node::Device(from), Node::Device(to)) if !self.access[from][to] => {
                Distance::BeyondHost
            }
            (_, Node::Host) if link.is_none() => Distance::Host,
            _ => Distance::Direct(Reverse(speed)),
        }
    }
}
