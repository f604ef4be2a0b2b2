//! The real driver code against the stand-in: identity, links, and CUDA.

mod target;
