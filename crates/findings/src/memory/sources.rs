//! Kernels' parameters, read from each source once.

use clscope_analysis::parameters::{self, Parameter};
use clscope_model::{Code, KernelId, Model, Origin, Trace};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

type Parameters = Option<Rc<[Parameter]>>;

pub struct Sources<'t> {
    trace: &'t Trace,
    /// By position in the catalog, and by source and name, since programs are built again.
    by_kernel: RefCell<FxHashMap<KernelId, Parameters>>,
    parsed: RefCell<FxHashMap<(Code, String), Parameters>>,
}

impl<'t> Sources<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        Self { trace, by_kernel: RefCell::default(), parsed: RefCell::default() }
    }

    pub fn text(&self, code: &Code) -> Option<String> {
        Some(String::from_utf8_lossy(&code.read(self.trace)?).into())
    }

    /// All the source that a kernel was made from, if that is known.
    pub fn of_kernel(&self, model: &Model, kernel: KernelId) -> Option<String> {
        let sources = model.catalog.sources_of(model.catalog.kernels[kernel].program?);
        sources.first()?;
        sources.into_iter().map(|code| self.text(code)).collect()
    }

    pub fn parameters(&self, model: &Model, kernel: KernelId) -> Parameters {
        let parse = || {
            let entry = &model.catalog.kernels[kernel];
            let program = model.catalog.program(entry.program?)?;
            let code = entry.code.as_ref().filter(|_| program.origin == Some(Origin::Source))?;
            let read = || parameters::of(&self.text(code)?, &entry.name).map(Rc::from);
            let key = (code.clone(), entry.name.clone());
            let list = self.parsed.borrow_mut().entry(key).or_insert_with(read).clone()?;
            let count = model.catalog.argument_counts.get(&kernel);
            count.is_none_or(|&count| count == list.len() as u64).then_some(list)
        };
        self.by_kernel.borrow_mut().entry(kernel).or_insert_with(parse).clone()
    }
}
