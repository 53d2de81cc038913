//! The file descriptors of the scientific runtime.

use std::sync::Arc;

use wasmtime_wasi::p2::{FsError, FsResult, bindings::filesystem::types::ErrorCode};

use crate::{
    Limit,
    limits::MAX_HANDLES,
    python::files::{Node, Open},
    streams,
};

pub(super) enum Descriptor {
    Input,
    Output(streams::Channel),
    /// See [`Channel`](super::Channel).
    Channel,
    File(File),
}

pub(super) struct File {
    pub open: Open,
    pub offset: u64,
    pub appends: bool,
    /// Where the folder appears to the guest, if the guest starts with it open.
    pub mount_point: Option<&'static str>,
}

#[derive(Default)]
pub(crate) struct Descriptors(Vec<Option<Descriptor>>);

impl Descriptors {
    /// The snapshot remembers these numbers, so every instance must start with the same ones.
    pub(super) fn new(scratch: Option<Arc<Node>>, library: Arc<Node>) -> Self {
        let mount = |node, path| {
            let (open, mount_point) = (Open::root(node), Some(path));
            Descriptor::File(File { open, offset: 0, appends: false, mount_point })
        };
        Self(vec![
            Some(Descriptor::Input),
            Some(Descriptor::Output(streams::Channel::Out)),
            Some(Descriptor::Output(streams::Channel::Error)),
            Some(mount(library, "/usr/local/lib")),
            scratch.map(|root| mount(root, "/")),
            Some(Descriptor::Channel),
        ])
    }

    pub(super) fn get(&mut self, number: u32) -> FsResult<&mut Descriptor> {
        let slot = self.0.get_mut(number as usize).and_then(Option::as_mut);
        Ok(slot.ok_or(ErrorCode::BadDescriptor)?)
    }

    pub(super) fn file(&mut self, number: u32) -> FsResult<&mut File> {
        match self.get(number)? {
            Descriptor::File(file) => Ok(file),
            _ => Err(ErrorCode::InvalidSeek.into()),
        }
    }

    pub(super) fn node(&mut self, number: u32) -> FsResult<Arc<Node>> {
        Ok(self.file(number)?.open.node.clone())
    }

    pub(super) fn add(&mut self, file: File) -> FsResult<u32> {
        let number = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        if number >= MAX_HANDLES {
            return Err(FsError::trap(Limit::Handles));
        }
        self.0.resize_with(self.0.len().max(number + 1), || None);
        self.0[number] = Some(Descriptor::File(file));
        Ok(number as u32)
    }

    /// Closing the channel does nothing, because a program may close every descriptor at once.
    pub(super) fn close(&mut self, number: u32) -> FsResult<()> {
        if !matches!(self.get(number)?, Descriptor::Channel) {
            self.0[number as usize] = None;
        }
        Ok(())
    }
}
