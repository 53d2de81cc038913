//! WASI preview 1 for the scientific runtime, with no access to the host.
//!
//! Wasmtime's own version has files only on a disk. The layouts and numbers here are those of the
//! `wasi_snapshot_preview1` specification.

use std::time::Duration;

use wasmtime::{Caller, Linker, Module, Result, Trap, Val};
use wasmtime_wasi::{
    I32Exit,
    p2::{
        FsError, FsResult,
        bindings::{
            filesystem::types::{ErrorCode, OpenFlags},
            random::random::Host as _,
        },
    },
    random::WasiRandomView,
};

use super::descriptors::{Descriptor, File};
use crate::{
    guest::Guest,
    limits::MAX_RANDOM_BYTES,
    python::{
        clock::WALL_START,
        files::{Access, Node},
    },
};

const WASI: &str = "wasi_snapshot_preview1";
const NOT_SUPPORTED: i32 = 58;
const PROGRAM_NAME: &[u8] = b"python\0";
const RIGHT_TO_READ: u64 = 1 << 1;
const RIGHT_TO_WRITE: u64 = 1 << 6;
const APPEND_FLAG: u32 = 1;
const WALL_CLOCK: u32 = 0;
const MAX_BUFFERS: u32 = 1024;

/// Defines every function that `module` imports. One that is not named here only reports that it is
/// not supported, as do the sockets and the wheel's own link to its host.
pub(super) fn linker(module: &Module) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        if let Some(signature) = import.ty().func() {
            linker.func_new(
                import.module(),
                import.name(),
                signature.clone(),
                |_, _, results| {
                    results.fill(Val::I32(NOT_SUPPORTED));
                    Ok(())
                },
            )?;
        }
    }
    macro_rules! define {
        ($($name:ident($($argument:ident: $type:ty),*) $(=> $body:expr)?;)*) => {$(
            #[allow(unused_variables)]
            linker.func_wrap(WASI, stringify!($name), |mut caller: Caller<'_, Guest>, $($argument: $type),*| {
                let mut call = Call::of(&mut caller);
                errno(define!(@body call, $name($($argument),*) $(, $body)?))
            })?;
        )*};
        (@body $call:ident, $name:ident($($argument:ident),*)) => { $call.$name($($argument),*) };
        (@body $call:ident, $name:ident($($argument:ident),*), $body:expr) => {{
            let body: fn(&mut Call, $(define!(@any $argument)),*) -> FsResult<()> = $body;
            body(&mut $call, $($argument),*)
        }};
        (@any $argument:ident) => { _ };
    }
    define! {
        args_sizes_get(count: u32, size: u32);
        args_get(pointers: u32, texts: u32);
        environ_sizes_get(count: u32, size: u32);
        environ_get(pointers: u32, texts: u32) => |_, _, _| Ok(());
        clock_res_get(clock: u32, result: u32) => |call, _, at| call.put(at, &1_u64.to_le_bytes());
        clock_time_get(clock: u32, precision: u64, result: u32);
        random_get(buffer: u32, length: u32);
        sched_yield() => |_| Ok(());
        fd_close(fd: u32) => |call, fd| call.guest.descriptors.close(fd);
        fd_sync(fd: u32) => |_, _| Ok(());
        fd_datasync(fd: u32) => |_, _| Ok(());
        fd_fdstat_get(fd: u32, result: u32);
        fd_filestat_get(fd: u32, result: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, read: u64, written: u64, flags: u32) => |_, _, _, _, _| Ok(());
        fd_prestat_get(fd: u32, result: u32);
        fd_prestat_dir_name(fd: u32, buffer: u32, length: u32);
        fd_pread(fd: u32, buffers: u32, count: u32, offset: u64, result: u32);
        fd_pwrite(fd: u32, buffers: u32, count: u32, offset: u64, result: u32);
        fd_write(fd: u32, buffers: u32, count: u32, result: u32);
        fd_seek(fd: u32, distance: i64, origin: u32, result: u32);
        fd_tell(fd: u32, result: u32) => |call, fd, result| call.fd_seek(fd, 0, 1, result);
        fd_readdir(fd: u32, buffer: u32, length: u32, cookie: u64, result: u32);
        path_create_directory(fd: u32, path: u32, length: u32);
        path_remove_directory(fd: u32, path: u32, length: u32);
        path_unlink_file(fd: u32, path: u32, length: u32);
        path_rename(fd: u32, path: u32, length: u32, new_fd: u32, new_path: u32, new_length: u32);
        path_filestat_get(fd: u32, flags: u32, path: u32, length: u32, result: u32);
        path_filestat_set_times(fd: u32, flags: u32, path: u32, length: u32, read: u64, written: u64, which: u32)
            => |call, fd, _, path, length, _, _, _| call.find(fd, path, length).map(drop);
        path_readlink(fd: u32, path: u32, length: u32, buffer: u32, size: u32, result: u32)
            => |call, fd, path, length, _, _, _| call.find(fd, path, length).and(Err(ErrorCode::Invalid.into()));
        path_open(fd: u32, lookup: u32, path: u32, length: u32, how: u32, rights: u64, inherited: u64, flags: u32, result: u32)
            => |call, fd, _, path, length, how, rights, _, flags, result| {
                let path = call.text(path, length)?;
                call.open(fd, &path, how, rights, flags, result)
            };
    }
    linker.func_wrap(WASI, "proc_exit", |status: i32| Result::<()>::Err(I32Exit(status).into()))?;
    linker.func_wrap_async(WASI, "fd_read", |mut caller, (fd, buffers, count, result)| {
        Box::new(async move { errno(Call::of(&mut caller).read(fd, buffers, count, result).await) })
    })?;
    linker.func_wrap_async(WASI, "poll_oneoff", |mut caller, (given, events, count, result)| {
        Box::new(
            async move { errno(Call::of(&mut caller).poll(given, events, count, result).await) },
        )
    })?;
    Ok(linker)
}

fn errno(result: FsResult<()>) -> Result<i32> {
    let Err(error) = result else { return Ok(0) };
    Ok(match error.downcast()? {
        ErrorCode::BadDescriptor => 8,
        ErrorCode::Exist => 20,
        ErrorCode::IllegalByteSequence => 25,
        ErrorCode::Io => 29,
        ErrorCode::IsDirectory => 31,
        ErrorCode::NameTooLong => 37,
        ErrorCode::NoEntry => 44,
        ErrorCode::NotDirectory => 54,
        ErrorCode::NotEmpty => 55,
        ErrorCode::NotPermitted => 63,
        ErrorCode::ReadOnly => 69,
        ErrorCode::InvalidSeek => 70,
        _ => 28,
    })
}

fn file_type(node: &Node) -> u8 {
    if node.is_folder() { 3 } else { 4 }
}

/// One call from the guest. An address outside its memory is a trap.
struct Call<'c> {
    memory: &'c mut [u8],
    guest: &'c mut Guest,
}

impl<'c> Call<'c> {
    fn of(caller: &'c mut Caller<'_, Guest>) -> Self {
        let memory = caller.data().module_memory.expect("it is set before any code runs");
        let (memory, guest) = memory.data_and_store_mut(caller);
        Self { memory, guest }
    }

    fn bytes(&mut self, address: u32, length: usize) -> FsResult<&mut [u8]> {
        let bytes = self.memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..length));
        bytes.ok_or_else(|| FsError::trap(Trap::MemoryOutOfBounds))
    }

    fn get<const N: usize>(&mut self, address: u32, offset: u32) -> FsResult<[u8; N]> {
        let bytes = self.bytes(address.saturating_add(offset), N)?;
        Ok(bytes.try_into().expect("it has that length"))
    }

    fn put(&mut self, address: u32, bytes: &[u8]) -> FsResult<()> {
        self.bytes(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    fn put_size(&mut self, address: u32, size: usize) -> FsResult<()> {
        self.put(address, &(size as u32).to_le_bytes())
    }

    fn put_words(&mut self, address: u32, words: &[u64]) -> FsResult<()> {
        self.put(address, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    fn text(&mut self, address: u32, length: u32) -> FsResult<String> {
        let text = str::from_utf8(self.bytes(address, length as usize)?);
        Ok(text.map_err(|_| ErrorCode::IllegalByteSequence)?.to_owned())
    }

    /// The first buffer of a list that is not empty. The caller repeats a short read or write.
    fn buffer(&mut self, list: u32, count: u32) -> FsResult<(u32, usize)> {
        for index in 0..count.min(MAX_BUFFERS) {
            let length = u32::from_le_bytes(self.get(list, 8 * index + 4)?);
            if length > 0 {
                return Ok((u32::from_le_bytes(self.get(list, 8 * index)?), length as usize));
            }
        }
        Ok((0, 0))
    }

    fn find(&mut self, fd: u32, path: u32, length: u32) -> FsResult<std::sync::Arc<Node>> {
        self.guest.descriptors.node(fd)?.find(&self.text(path, length)?)
    }

    fn args_sizes_get(&mut self, count: u32, size: u32) -> FsResult<()> {
        self.put_size(count, 1)?;
        self.put_size(size, PROGRAM_NAME.len())
    }

    fn args_get(&mut self, pointers: u32, texts: u32) -> FsResult<()> {
        self.put(pointers, &texts.to_le_bytes())?;
        self.put(texts, PROGRAM_NAME)
    }

    fn environ_sizes_get(&mut self, count: u32, size: u32) -> FsResult<()> {
        self.put_size(count, 0)?;
        self.put_size(size, 0)
    }

    fn now(&self, clock: u32) -> u64 {
        match clock {
            WALL_CLOCK => self.guest.wall_time().as_nanos() as u64,
            _ => self.guest.elapsed(),
        }
    }

    fn clock_time_get(&mut self, clock: u32, _precision: u64, result: u32) -> FsResult<()> {
        self.put_words(result, &[self.now(clock)])
    }

    fn random_get(&mut self, buffer: u32, length: u32) -> FsResult<()> {
        if length as usize > MAX_RANDOM_BYTES {
            return Err(FsError::trap(crate::Limit::Random));
        }
        let bytes = self.guest.random().get_random_bytes(length.into()).map_err(FsError::trap)?;
        self.put(buffer, &bytes)
    }

    fn fd_fdstat_get(&mut self, fd: u32, result: u32) -> FsResult<()> {
        let (kind, flags, denied) = match self.guest.descriptors.get(fd)? {
            Descriptor::File(File { open, appends, .. }) => {
                let Access { reads, writes } = open.access;
                let denied =
                    u64::from(!reads) * RIGHT_TO_READ + u64::from(!writes) * RIGHT_TO_WRITE;
                (file_type(&open.node), u64::from(*appends), denied)
            }
            _ => (0, 0, 0),
        };
        self.put_words(result, &[u64::from(kind) | flags << 16, !denied, u64::MAX])
    }

    fn put_stat(&mut self, node: &Node, result: u32) -> FsResult<()> {
        let (kind, time) = (file_type(node).into(), WALL_START.as_nanos() as u64);
        self.put_words(result, &[0, node.id, kind, 1, node.size(), time, time, time])
    }

    fn fd_filestat_get(&mut self, fd: u32, result: u32) -> FsResult<()> {
        match self.guest.descriptors.get(fd)? {
            Descriptor::File(File { open, .. }) => {
                let node = open.node.clone();
                self.put_stat(&node, result)
            }
            _ => self.put_words(result, &[0; 8]),
        }
    }

    fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> FsResult<()> {
        self.guest.descriptors.file(fd)?.open.writable()?.resize(size)
    }

    fn mount_point(&mut self, fd: u32) -> FsResult<&'static str> {
        let file = self.guest.descriptors.file(fd).ok();
        Ok(file.and_then(|file| file.mount_point).ok_or(ErrorCode::BadDescriptor)?)
    }

    fn fd_prestat_get(&mut self, fd: u32, result: u32) -> FsResult<()> {
        let length = self.mount_point(fd)?.len() as u64;
        self.put_words(result, &[length << 32])
    }

    fn fd_prestat_dir_name(&mut self, fd: u32, buffer: u32, _length: u32) -> FsResult<()> {
        let name = self.mount_point(fd)?;
        self.put(buffer, name.as_bytes())
    }

    async fn read(&mut self, fd: u32, buffers: u32, count: u32, result: u32) -> FsResult<()> {
        let (address, length) = self.buffer(buffers, count)?;
        let bytes = match self.guest.descriptors.get(fd)? {
            Descriptor::Output(_) => return Err(ErrorCode::BadDescriptor.into()),
            Descriptor::Channel => self.guest.read_channel(length).await.map_err(FsError::trap)?,
            Descriptor::Input => match &mut self.guest.input {
                Some(input) => input.next_bytes(length).await,
                None => Default::default(),
            },
            Descriptor::File(file) => {
                let bytes = file.open.readable()?.read(file.offset, length)?;
                file.offset += bytes.len() as u64;
                bytes.into()
            }
        };
        self.put(address, &bytes)?;
        self.put_size(result, bytes.len())
    }

    fn fd_pread(
        &mut self,
        fd: u32,
        buffers: u32,
        count: u32,
        at: u64,
        result: u32,
    ) -> FsResult<()> {
        let (address, length) = self.buffer(buffers, count)?;
        let bytes = self.guest.descriptors.file(fd)?.open.readable()?.read(at, length)?;
        self.put(address, &bytes)?;
        self.put_size(result, bytes.len())
    }

    fn fd_write(&mut self, fd: u32, buffers: u32, count: u32, result: u32) -> FsResult<()> {
        let (address, length) = self.buffer(buffers, count)?;
        self.bytes(address, length)?;
        let (bytes, guest) = (&self.memory[address as usize..][..length], &mut *self.guest);
        match guest.descriptors.get(fd)? {
            Descriptor::Input => return Err(ErrorCode::BadDescriptor.into()),
            Descriptor::Output(to) => guest.output.write(*to, bytes).map_err(FsError::trap)?,
            Descriptor::Channel => guest.write_channel(bytes).map_err(FsError::trap)?,
            Descriptor::File(file) => {
                let node = file.open.writable()?;
                let offset = if file.appends { node.size() } else { file.offset };
                node.write(offset, bytes)?;
                file.offset = offset + length as u64;
            }
        }
        self.put_size(result, length)
    }

    fn fd_pwrite(
        &mut self,
        fd: u32,
        buffers: u32,
        count: u32,
        at: u64,
        result: u32,
    ) -> FsResult<()> {
        let (address, length) = self.buffer(buffers, count)?;
        let node = self.guest.descriptors.file(fd)?.open.writable()?.clone();
        node.write(at, self.bytes(address, length)?)?;
        self.put_size(result, length)
    }

    fn fd_seek(&mut self, fd: u32, distance: i64, origin: u32, result: u32) -> FsResult<()> {
        let file = self.guest.descriptors.file(fd)?;
        let origin = [0, file.offset, file.open.node.size()].get(origin as usize).copied();
        let offset = origin.and_then(|origin| origin.checked_add_signed(distance));
        let offset = offset.filter(|&offset| i64::try_from(offset).is_ok());
        let offset = offset.ok_or(ErrorCode::Invalid)?;
        file.offset = offset;
        self.put_words(result, &[offset])
    }

    /// The cookie is the number of entries already read. A full buffer tells the guest to go on.
    fn fd_readdir(
        &mut self,
        fd: u32,
        buffer: u32,
        length: u32,
        cookie: u64,
        result: u32,
    ) -> FsResult<()> {
        let folder = self.guest.descriptors.node(fd)?;
        let (mut listing, mut last_name, mut number) = (Vec::new(), String::new(), 0);
        while listing.len() < length as usize
            && let Some((name, node)) = folder.entry_after(&last_name)?
        {
            number += 1;
            if number > cookie {
                let length_and_type = name.len() as u64 | u64::from(file_type(&node)) << 32;
                listing.extend([number, node.id, length_and_type].map(u64::to_le_bytes).concat());
                listing.extend(name.bytes());
            }
            last_name = name;
        }
        listing.truncate(length as usize);
        self.put(buffer, &listing)?;
        self.put_size(result, listing.len())
    }

    fn path_create_directory(&mut self, fd: u32, path: u32, length: u32) -> FsResult<()> {
        self.guest.descriptors.node(fd)?.create_folder(&self.text(path, length)?)
    }

    fn path_remove_directory(&mut self, fd: u32, path: u32, length: u32) -> FsResult<()> {
        self.guest.descriptors.node(fd)?.remove(&self.text(path, length)?, true)
    }

    fn path_unlink_file(&mut self, fd: u32, path: u32, length: u32) -> FsResult<()> {
        self.guest.descriptors.node(fd)?.remove(&self.text(path, length)?, false)
    }

    fn path_rename(
        &mut self,
        fd: u32,
        path: u32,
        length: u32,
        new_fd: u32,
        new_path: u32,
        new_length: u32,
    ) -> FsResult<()> {
        let (path, new_path) = (self.text(path, length)?, self.text(new_path, new_length)?);
        let new_base = self.guest.descriptors.node(new_fd)?;
        self.guest.descriptors.node(fd)?.rename(&path, &new_base, &new_path)
    }

    fn path_filestat_get(
        &mut self,
        fd: u32,
        _flags: u32,
        path: u32,
        length: u32,
        result: u32,
    ) -> FsResult<()> {
        let node = self.find(fd, path, length)?;
        self.put_stat(&node, result)
    }

    fn open(
        &mut self,
        fd: u32,
        path: &str,
        how: u32,
        rights: u64,
        flags: u32,
        result: u32,
    ) -> FsResult<()> {
        let bits =
            [OpenFlags::CREATE, OpenFlags::DIRECTORY, OpenFlags::EXCLUSIVE, OpenFlags::TRUNCATE];
        let set = (0..).zip(bits).filter(|(bit, _)| how & (1 << bit) != 0);
        let how = set.fold(OpenFlags::empty(), |all, (_, flag)| all | flag);
        let [reads, writes] = [RIGHT_TO_READ, RIGHT_TO_WRITE].map(|right| rights & right != 0);
        let open = self.guest.descriptors.node(fd)?.open(path, how, Access { reads, writes })?;
        let file = File { open, offset: 0, appends: flags & APPEND_FLAG != 0, mount_point: None };
        let number = self.guest.descriptors.add(file)?;
        self.put(result, &number.to_le_bytes())
    }

    /// Waits for the earliest subscription, and reports that one. A descriptor is always ready.
    async fn poll(&mut self, given: u32, events: u32, count: u32, result: u32) -> FsResult<()> {
        let mut waits = Vec::new();
        for start in (0..count.min(MAX_BUFFERS)).map(|index| 48 * index) {
            let [kind] = self.get(given, start + 8)?;
            let clock = u32::from_le_bytes(self.get(given, start + 16)?);
            let time = u64::from_le_bytes(self.get(given, start + 24)?);
            let wait = match (kind, self.get(given, start + 40)?) {
                (0, [0]) => time,
                (0, [_is_absolute]) => time.saturating_sub(self.now(clock)),
                _ => 0,
            };
            waits.push((wait, kind, u64::from_le_bytes(self.get(given, start)?)));
        }
        let (wait, kind, label) = waits.into_iter().min().ok_or(ErrorCode::Invalid)?;
        self.guest.skip(wait);
        tokio::time::sleep(Duration::from_nanos(wait)).await;
        self.put_words(events, &[label, u64::from(kind) << 16, 1, 0])?;
        self.put_size(result, 1)
    }
}
