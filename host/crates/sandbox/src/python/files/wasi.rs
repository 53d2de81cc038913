//! `wasi:filesystem` over an interpreter's private files, for the default runtime.
//!
//! The generated traits name wasmtime's own resource types, so each handle is recast to the type
//! that the table really holds.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::{
    Result,
    component::{HasSelf, Linker, Resource},
};
use wasmtime_wasi::{
    async_trait,
    p2::{
        DynInputStream, DynOutputStream, FsError, FsResult, InputStream, OutputStream, Pollable,
        StreamError, StreamResult,
        bindings::filesystem::{
            preopens,
            types::{
                self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
                DirectoryEntry, DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp,
                OpenFlags, PathFlags,
            },
        },
    },
};

use super::{Access, Node, Open};
use crate::{guest::Guest, python::clock};

type Handle = Resource<Descriptor>;

/// Replaces wasmtime's file system in `linker`, which must allow shadowing.
pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

struct Listing {
    folder: Arc<Node>,
    last_name: String,
}

fn recast<T: 'static, U: 'static>(handle: &Resource<T>) -> Resource<U> {
    Resource::new_own(handle.rep())
}

fn type_of(node: &Node) -> DescriptorType {
    if node.is_folder() { DescriptorType::Directory } else { DescriptorType::RegularFile }
}

fn stat_of(node: &Node) -> DescriptorStat {
    let time = Some(clock::datetime(clock::WALL_START));
    DescriptorStat {
        type_: type_of(node),
        link_count: 1,
        size: node.size(),
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

fn hash_of(node: &Node) -> MetadataHashValue {
    MetadataHashValue { lower: node.id, upper: 0 }
}

impl Guest {
    fn opened(&self, handle: &Handle) -> FsResult<&Open> {
        Ok(self.table.get(&recast(handle))?)
    }

    fn node(&self, handle: &Handle) -> FsResult<&Arc<Node>> {
        Ok(&self.opened(handle)?.node)
    }

    fn writer(&mut self, file: &Handle, at: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let node = self.opened(file)?.writable()?.clone();
        Ok(self.table.push::<DynOutputStream>(Box::new(Cursor { node, offset: at }))?)
    }
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> Result<Vec<(Handle, String)>> {
        let Some(root) = self.files.clone() else { return Ok(Vec::new()) };
        Ok(vec![(recast(&self.table.push(Open::root(root))?), "/".to_owned())])
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

impl types::HostDescriptor for Guest {
    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let node = self.opened(&file)?.readable()?.clone();
        Ok(self.table.push::<DynInputStream>(Box::new(Cursor { node, offset: Some(offset) }))?)
    }

    fn write_via_stream(
        &mut self,
        file: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&file, Some(offset))
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&file, None)
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let node = self.opened(&file)?.readable()?;
        Ok((node.read(offset, length as usize)?, offset.saturating_add(length) >= node.size()))
    }

    async fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.opened(&file)?.writable()?.write(offset, &bytes).map(|()| bytes.len() as u64)
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        self.opened(&file)?.writable()?.resize(size)
    }

    async fn get_flags(&mut self, file: Handle) -> FsResult<DescriptorFlags> {
        let Open { node, access } = self.opened(&file)?;
        let flags = [
            (access.reads, DescriptorFlags::READ),
            (access.writes, DescriptorFlags::WRITE),
            (node.is_folder(), DescriptorFlags::MUTATE_DIRECTORY),
        ];
        let set = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag));
        Ok(set.fold(DescriptorFlags::empty(), |all, flag| all | flag))
    }

    async fn get_type(&mut self, file: Handle) -> FsResult<DescriptorType> {
        Ok(type_of(self.node(&file)?))
    }

    async fn stat(&mut self, file: Handle) -> FsResult<DescriptorStat> {
        Ok(stat_of(self.node(&file)?))
    }

    async fn stat_at(
        &mut self,
        base: Handle,
        _: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        Ok(stat_of(&*self.node(&base)?.find(&path)?))
    }

    async fn metadata_hash(&mut self, file: Handle) -> FsResult<MetadataHashValue> {
        Ok(hash_of(self.node(&file)?))
    }

    async fn metadata_hash_at(
        &mut self,
        base: Handle,
        _: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(hash_of(&*self.node(&base)?.find(&path)?))
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> Result<bool> {
        Ok(self.node(&one)?.id == self.node(&other)?.id)
    }

    async fn open_at(
        &mut self,
        base: Handle,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let [reads, writes] =
            [DescriptorFlags::READ, DescriptorFlags::WRITE].map(|flag| flags.contains(flag));
        let open = self.node(&base)?.open(&path, how, Access { reads, writes })?;
        Ok(recast(&self.table.push(open)?))
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = Listing { folder: self.node(&folder)?.find(".")?, last_name: String::new() };
        Ok(recast(&self.table.push(listing)?))
    }

    async fn create_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.node(&base)?.create_folder(&path)
    }

    async fn remove_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.node(&base)?.remove(&path, true)
    }

    async fn unlink_file_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.node(&base)?.remove(&path, false)
    }

    async fn rename_at(
        &mut self,
        base: Handle,
        path: String,
        new_base: Handle,
        new_path: String,
    ) -> FsResult<()> {
        self.node(&base)?.rename(&path, self.node(&new_base)?, &new_path)
    }

    async fn readlink_at(&mut self, base: Handle, path: String) -> FsResult<String> {
        self.node(&base)?.find(&path).and(Err(ErrorCode::Invalid.into()))
    }

    async fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        _: Handle,
        _: String,
    ) -> FsResult<()> {
        Err(ErrorCode::Unsupported.into())
    }

    async fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::Unsupported.into())
    }

    async fn set_times_at(
        &mut self,
        base: Handle,
        _: PathFlags,
        path: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        self.node(&base)?.find(&path).map(drop)
    }

    async fn set_times(&mut self, _: Handle, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Ok(())
    }

    async fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    async fn sync(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    fn drop(&mut self, file: Handle) -> Result<()> {
        Ok(self.table.delete::<Open>(recast(&file)).map(drop)?)
    }
}

impl types::HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let Listing { folder, last_name } = self.table.get_mut(&recast(&listing))?;
        Ok(folder.entry_after(last_name)?.map(|(name, node)| {
            last_name.clone_from(&name);
            DirectoryEntry { type_: type_of(&node), name }
        }))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> Result<()> {
        Ok(self.table.delete::<Listing>(recast(&listing)).map(drop)?)
    }
}

/// A stream on a file. Without an offset, it appends.
struct Cursor {
    node: Arc<Node>,
    offset: Option<u64>,
}

impl Cursor {
    fn position(&self) -> u64 {
        self.offset.unwrap_or_else(|| self.node.size())
    }

    fn advance(&mut self, bytes: usize) {
        self.offset = self.offset.map(|offset| offset + bytes as u64);
    }
}

fn stream_error(error: FsError) -> StreamError {
    error
        .downcast()
        .map_or_else(StreamError::Trap, |code| StreamError::LastOperationFailed(code.into()))
}

#[async_trait]
impl Pollable for Cursor {
    async fn ready(&mut self) {}
}

impl InputStream for Cursor {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.node.read(self.position(), size).map_err(stream_error)?;
        self.advance(bytes.len());
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

impl OutputStream for Cursor {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.node.write(self.position(), &bytes).map_err(stream_error)?;
        self.advance(bytes.len());
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    /// A longer write comes in pieces, so that none is over the limit on one value.
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}
