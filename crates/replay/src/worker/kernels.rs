//! Builds a capture's program as it was built, but for what a variant changes.

use crate::{Capture, Error, Lines, Rewrite, Variant};
use clscope_api::lines::{Kept, for_line_tables, keep_lines_of};
use clscope_driver::{Kernel, Limits, Program, Session};
use clscope_trace::capture::{Form, Unit};
use std::collections::HashMap;
use std::rc::Rc;

/// It changes no code, and gives a comparison its names and types.
const DESCRIBE: &str = "-cl-kernel-arg-info";

pub struct Built {
    pub kernel: Kernel,
    pub limits: Limits,
    pub program: Program,
}

/// A variant's source, options, kernel, line tables and PTX.
type Key = ([Option<String>; 5], Lines, Option<Rewrite>);

#[derive(Default)]
pub struct Kernels(HashMap<Key, Result<Rc<Built>, Error>>);

impl Kernels {
    pub fn build(
        &mut self,
        session: &Session,
        capture: &Capture,
        variant: &Variant,
    ) -> Result<Rc<Built>, Error> {
        let options = variant.options.clone().filter(|options| options != capture.options());
        let key = [
            variant.source.clone(),
            options,
            variant.kernel.clone(),
            variant.line_tables.clone(),
            variant.ptx.clone(),
        ];
        self.0
            .entry((key, variant.lines, variant.rewrite.clone()))
            .or_insert_with(|| Builder { session, capture, variant }.kernel())
            .clone()
    }
}

struct Builder<'a> {
    session: &'a Session,
    capture: &'a Capture,
    variant: &'a Variant,
}

impl Builder<'_> {
    fn kernel(&self) -> Result<Rc<Built>, Error> {
        let program = match (&self.variant.ptx, &self.capture.launch.program.link_options) {
            (Some(ptx), _) => {
                let program = self.session.program_from_binary(format!("{ptx}\0").as_bytes())?;
                let built = self.session.build(&program, Some(self.capture.options()));
                built.map_err(|_| Error::Build { log: self.session.log(&program) })?;
                program
            }
            (_, None) => self.unit(0, self.capture.unit())?,
            (_, Some(options)) => {
                let units = self.capture.launch.program.units.iter().enumerate();
                let inputs = units
                    .map(|(index, unit)| self.unit(index, unit))
                    .collect::<Result<Vec<_>, _>>()?;
                let linked = self.session.link(&inputs, options);
                linked.map_err(|error| Error::Build { log: error.to_string() })?
            }
        };
        let name = self.variant.kernel.as_deref().unwrap_or(self.capture.kernel());
        let kernel = self.session.kernel_of(&program, name).map_err(|error| {
            Error::Refused(format!("the program has no kernel called {name}: {error}"))
        })?;
        Ok(Rc::new(Built { limits: self.session.limits(&kernel), kernel, program }))
    }

    fn unit(&self, index: usize, unit: &Unit) -> Result<Program, Error> {
        let (session, device) = (self.session, &self.session.device.info);
        let variant = Some(self.variant).filter(|_| std::ptr::eq(unit, self.capture.unit()));
        let mut source = self.variant.source(self.capture, unit)?;
        let mut options = variant.and_then(|it| it.options.clone()).unwrap_or(unit.options.clone());
        options = self.variant.rewrite.as_ref().map_or(options.clone(), |it| it.options(&options));
        if let (Some(source), Some(option)) = (&mut source, &self.variant.line_tables) {
            let text = match self.variant.lines {
                Lines::All => source.clone(),
                Lines::KernelAndHelpers => {
                    keep_lines_of(source, Kept::KernelAndHelpers(self.capture.kernel()))
                }
                Lines::Kernel => keep_lines_of(source, Kept::Kernel(self.capture.kernel())),
            };
            (*source, options) = (for_line_tables(&text, index), format!("{options} {option}"));
            self.variant.rewrite.iter().for_each(|it| source.insert_str(0, &it.prelude));
        }
        let form = if source.is_some() { Form::Source } else { unit.form };
        let program = match (source, form) {
            (Some(source), _) => session.program_from_source(&source)?,
            (_, Form::Il) if !session.takes_il() => return Err(self.foreign("SPIR-V", "")),
            (_, Form::Il) => {
                session.program_from_il(&self.capture.blob(unit.code)?, &unit.constants)?
            }
            _ => self.binary(unit)?,
        };
        if form == Form::Source
            && !self.variant.is_undescribed
            && device.has_version(1, 2)
            && !options.contains(DESCRIBE)
        {
            options = format!("{options} {DESCRIBE}").trim_start().into();
        }
        let to_link = self.capture.launch.program.link_options.is_some();
        let built = match form {
            Form::Binary if to_link => Ok(()),
            _ if to_link => session.compile(&program, &options),
            _ => session.build(&program, Some(&options)),
        };
        match built.map_err(|error| (error, session.log(&program))) {
            Ok(()) => Ok(program),
            Err((error, _)) if form == Form::Binary => {
                Err(self.foreign("a binary", &format!(" ({error})")))
            }
            Err((error, log)) => {
                Err(Error::Build { log: if log.is_empty() { error.to_string() } else { log } })
            }
        }
    }

    /// Some drivers crash on another's binary, so it is not offered to them.
    fn binary(&self, unit: &Unit) -> Result<Program, Error> {
        if self.session.device.info.platform != self.capture.launch.device.platform {
            return Err(self.foreign("a binary", ""));
        }
        let program = self.session.program_from_binary(&self.capture.blob(unit.code)?);
        program.map_err(|error| self.foreign("a binary", &format!(" ({error})")))
    }

    fn foreign(&self, form: &str, cause: &str) -> Error {
        Error::Refused(format!(
            "the kernel was given to {} as {form}, which {} does not take{cause}; give its source \
             with --source, or capture it again with the program's own cache of binaries cleared",
            self.capture.launch.device.name, self.session.device.info.name
        ))
    }
}
