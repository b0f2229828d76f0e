//! The host functions that a probe can import. Each goes through its check's `CheckState`.

use boundary_protocol::{Answer, Call, Fault, Request, Side, WIT_VERSION};
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::allowance::Allowance;
use crate::evidence::CheckState;
use crate::wasi::Wasi;

/// The data of a probe's store.
#[derive(Default)]
pub(crate) struct Guest {
    pub state: Option<CheckState>,
    pub limits: Allowance,
    pub wasi: Option<Wasi>,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.get_or_insert_with(Wasi::new).view()
    }
}

impl Guest {
    fn call<T>(
        &mut self,
        request: Request,
        value: fn(&Answer) -> Option<T>,
    ) -> wasmtime::Result<((u32, Result<T, Fault>),)> {
        let state = self.state.as_mut().ok_or_else(|| wasmtime::format_err!("it made a call before it had a task"))?;
        let Some((number, exchange)) = state.call(request)? else { return Ok(((u32::MAX, Err(Fault::Pending)),)) };
        let answered = match &exchange.answer {
            Answer::Fault(fault) => Err(fault.clone()),
            answer => value(answer).ok_or_else(|| Fault::Failed("the answer is of the wrong type".into())),
        };
        Ok(((number, answered),))
    }
}

pub(crate) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for name in ["files", "network", "system"] {
        let mut interface = linker.instance(&format!("boundary:probe/{name}@{}.{}.0", WIT_VERSION.0, WIT_VERSION.1))?;
        macro_rules! functions {
            ($($owner:ident $wit:tt $verbs:tt $case:ident $function:ident($($parameter:ident: $argument:ty, $borrowed:ty)?) -> $answer:ty;)*) => {$(
                if stringify!($owner) == name {
                    interface.func_wrap($wit, |mut store: StoreContextMut<'_, Guest>, (side, $($parameter)?): (Side, $($argument)?)| {
                        let value = |answer: &Answer| if let Answer::$case(value) = answer { Some(<$answer>::clone(value)) } else { None };
                        store.data_mut().call(Request { side, call: Call::$case $(($parameter))? }, value)
                    })?;
                }
            )*};
        }
        boundary_protocol::for_each_call!(functions);
    }
    Ok(())
}
