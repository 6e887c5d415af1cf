//! The module in wasmtime.

use std::sync::LazyLock;

use serde::Serialize;
use wasmtime::{Engine, InstancePre, Linker, Memory, Module, StoreLimits, StoreLimitsBuilder, TypedFunc};

use crate::Error;
use crate::protocol::{Batch, Code, Decision, Failure, FailureCode, Millis, Reply, Request, Setup, SetupAnswer};

/// Input up to this size needs no allocation in the module.
const SCRATCH_BYTES: u32 = 1 << 16;

static MODULE: LazyLock<Result<InstancePre<StoreLimits>, Error>> = LazyLock::new(|| link().map_err(fault));

fn link() -> wasmtime::Result<InstancePre<StoreLimits>> {
    let engine = Engine::default();
    #[expect(unsafe_code, reason = "loading the module")]
    // SAFETY: the build script made these bytes with this version of wasmtime.
    let module = unsafe { Module::deserialize(&engine, include_bytes!(concat!(env!("OUT_DIR"), "/dimgate.cwasm"))) }?;
    // The imports serve the exports for JavaScript, which this host never calls.
    let mut linker = Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    linker.instantiate_pre(&module)
}

#[cold]
fn fault(error: impl Into<wasmtime::Error>) -> Error {
    Error::new(
        FailureCode::KernelFault,
        format!("the kernel failed, perhaps at its cap on memory: {}", error.into().root_cause()),
    )
}

/// One kernel. After a [`FailureCode::KernelFault`] it must be dropped.
pub(crate) struct Instance {
    store: wasmtime::Store<StoreLimits>,
    memory: Memory,
    scratch: u32,
    alloc: TypedFunc<u32, u32>,
    free: TypedFunc<(u32, u32), ()>,
    check: TypedFunc<(u32, u32, u32, f64), u32>,
    explain: TypedFunc<(u32, u32, u32, f64), u32>,
    setup: TypedFunc<(u32, u32), u32>,
    run: TypedFunc<(u32, u32), u32>,
}

impl Instance {
    pub(crate) fn new(memory_limit: usize) -> Result<Self, Error> {
        let module = MODULE.as_ref().map_err(Clone::clone)?;
        let mut store =
            wasmtime::Store::new(module.module().engine(), StoreLimitsBuilder::new().memory_size(memory_limit).build());
        store.limiter(|limits| limits);
        let instantiate = || {
            let instance = module.instantiate(&mut store)?;
            let alloc = instance.get_typed_func(&mut store, "dimgate_alloc")?;
            wasmtime::Result::<_>::Ok(Self {
                memory: instance
                    .get_memory(&mut store, "memory")
                    .ok_or_else(|| wasmtime::Error::msg("no memory is exported"))?,
                scratch: alloc.call(&mut store, SCRATCH_BYTES)?,
                free: instance.get_typed_func(&mut store, "dimgate_free")?,
                check: instance.get_typed_func(&mut store, "dimgate_check")?,
                explain: instance.get_typed_func(&mut store, "dimgate_explain")?,
                setup: instance.get_typed_func(&mut store, "dimgate_setup")?,
                run: instance.get_typed_func(&mut store, "dimgate_run")?,
                alloc,
                store,
            })
        };
        instantiate().map_err(fault)
    }

    /// Hands `input` to an export, and gives the bytes that it answers with.
    #[inline]
    fn cross(
        &mut self,
        input: &[u8],
        call: impl FnOnce(&mut Self, (u32, u32)) -> wasmtime::Result<u32>,
    ) -> wasmtime::Result<&[u8]> {
        let length = u32::try_from(input.len())?;
        let address = if length <= SCRATCH_BYTES { self.scratch } else { self.alloc.call(&mut self.store, length)? };
        self.memory.write(&mut self.store, address as usize, input)?;
        let output = call(self, (address, length))?;
        if address != self.scratch {
            self.free.call(&mut self.store, (address, length))?;
        }
        let counted = self.memory.data(&self.store).get(output as usize..).and_then(word);
        counted
            .and_then(|(count, bytes)| bytes.get(..count))
            .ok_or_else(|| wasmtime::Error::msg("the answer is out of bounds"))
    }

    /// `request` must fit in the scratch memory.
    #[inline]
    pub(crate) fn check(&mut self, handle: u32, request: &[u8], now: Millis) -> Result<Code, Error> {
        self.memory.write(&mut self.store, self.scratch as usize, request).map_err(fault)?;
        let position = self.check.call(&mut self.store, (handle, self.scratch, request.len() as u32, now as f64));
        Code::ALL.get(position.map_err(fault)? as usize).copied().ok_or_else(malformed)
    }

    pub(crate) fn explain(&mut self, handle: u32, request: &[u8], now: Millis) -> Result<Decision, Error> {
        let call = |kernel: &mut Self, (address, length)| {
            kernel.explain.call(&mut kernel.store, (handle, address, length, now as f64))
        };
        let decision = |bytes| {
            let (code, bytes) = word(bytes)?;
            let (reason, feedback) =
                word(bytes).and_then(|(length, text)| str::from_utf8(text).ok()?.split_at_checked(length))?;
            Some(Decision::new(*Code::ALL.get(code)?, reason.into(), feedback.into()))
        };
        decision(self.cross(request, call).map_err(fault)?).ok_or_else(malformed)
    }

    pub(crate) fn setup<R: Request<Setup, SetupAnswer>>(&mut self, request: R) -> Result<R::Answer, Error> {
        let output =
            self.cross(&json(&request.into_command())?, |kernel, input| kernel.setup.call(&mut kernel.store, input));
        answer_to::<R, _, _>(serde_json::from_slice::<Result<_, Failure>>(output.map_err(fault)?).map_err(fault)??)
    }

    /// The reply, and the lines that follow it.
    pub(crate) fn run(&mut self, batch: &Batch) -> Result<(Reply, Vec<String>), Error> {
        let output =
            self.cross(&json(batch)?, |kernel, input| kernel.run.call(&mut kernel.store, input)).map_err(fault)?;
        let mut lines = str::from_utf8(output).map_err(fault)?.split('\n');
        let first = lines.next().unwrap_or_default();
        let reply = serde_json::from_str(first)
            .map_err(|error| serde_json::from_str::<Failure>(first).map_or(fault(error), Error::from))?;
        Ok((reply, lines.map(Into::into).collect()))
    }
}

#[cold]
fn malformed() -> Error {
    fault(wasmtime::Error::msg("its answer is malformed"))
}

pub(crate) fn answer_to<R: Request<C, A>, C, A>(answer: A) -> Result<R::Answer, Error> {
    R::answer(answer).ok_or_else(malformed)
}

fn json(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(message).map_err(fault)
}

#[inline]
fn word(bytes: &[u8]) -> Option<(usize, &[u8])> {
    bytes.split_first_chunk().map(|(word, rest)| (u32::from_le_bytes(*word) as usize, rest))
}
