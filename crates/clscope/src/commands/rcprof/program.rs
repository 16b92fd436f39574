//! The folder and the variables that rcprof starts a program with.

use super::{Args, lists};
use anyhow::{Context, ensure};
use clscope_report::rcp::Session;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Program {
    pub words: Vec<OsString>,
    folder: PathBuf,
    variables: Vec<(String, String)>,
    full_environment: bool,
}

impl Program {
    pub fn of(args: &Args) -> anyhow::Result<Self> {
        let mut words = args.command.clone();
        let file = std::path::absolute(clscope_record::launch::find(&words[0])?)?;
        // rcprof does not search PATH. A name found there is an interpreter or a tool, whose
        // arguments are relative to where the user is.
        let is_path = words[0].as_encoded_bytes().contains(&b'/');
        let folder = match &args.workingdirectory {
            Some(folder) => folder.as_path(),
            None => file.parent().filter(|_| is_path).unwrap_or(Path::new(".")),
        };
        ensure!(folder.is_dir(), "--workingdirectory {} is not a folder", folder.display());
        let folder = std::path::absolute(folder)?;
        words[0] = file.into();
        let listed = args.envvarfile.as_deref().map(lists::variables).transpose()?;
        let variables = [listed.unwrap_or_default(), args.envvar.clone()].concat();
        Ok(Self { words, folder, variables, full_environment: args.fullenv })
    }

    pub fn session(&self, name: String) -> Session {
        Session {
            name,
            command: self.words.iter().map(|word| word.to_string_lossy().into()).collect(),
            folder: self.folder.to_string_lossy().into(),
            variables: self.variables.clone(),
            full_environment: self.full_environment,
        }
    }

    /// Makes them our own. So the launcher adds to the user's `LD_PRELOAD`, and the children that
    /// ask a driver about the program's kernels find the program's driver.
    #[allow(unsafe_code)]
    pub fn enter(&self) -> anyhow::Result<()> {
        env::set_current_dir(&self.folder)
            .with_context(|| format!("cannot enter {}", self.folder.display()))?;
        let inherited = env::vars_os().map(|(name, _)| name).filter(|_| self.full_environment);
        let dropped: Vec<_> =
            inherited.filter(|name| !name.as_encoded_bytes().contains(&b'=')).collect();
        // SAFETY: no other thread has been started yet.
        unsafe {
            dropped.iter().for_each(|name| env::remove_var(name));
            self.variables.iter().for_each(|(name, value)| env::set_var(name, value));
        }
        if !self.full_environment && env::var_os("PWD").is_some() {
            // SAFETY: as above.
            unsafe { env::set_var("PWD", &self.folder) };
        }
        Ok(())
    }
}
