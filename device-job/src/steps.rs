//! The compiler's runs that together do one job.
//!
//! Each diagnostic is printed once: the front end's and the optimiser's by the first step, and the
//! back end's by the last.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::process::{self, Failed};
use tempfile::TempDir;

use crate::arguments::{self, KEEP_USE_ORDER, NO_PASSES, NO_UNKNOWN_WARNINGS, Product};
use crate::options::LIBRARY_FLAG;

pub(crate) struct Steps {
    pub(crate) job: Job,
    pub(crate) product: Product,
    /// The job, for IR.
    pub(crate) later: Job,
    folder: TempDir,
}

/// What the last step made and said, before either is passed on.
pub(crate) struct Draft {
    pub(crate) file: PathBuf,
    diagnostics: Vec<u8>,
}

impl Steps {
    pub(crate) fn new(job: Job, product: Product) -> Result<Self> {
        Ok(Self {
            later: arguments::after_the_source(&job),
            job,
            product,
            folder: temporary_folder()?,
        })
    }

    /// Runs the job up to its optimised IR.
    pub(crate) fn read_source(&self, llvm_options: &[&str]) -> Result<String> {
        let output = self.path("source.ll");
        let mut job = arguments::without(&self.job, arguments::names_output);
        arguments::add_llvm_options(&mut job, llvm_options);
        job.args.extend([
            Product::Text.flag().into(),
            "-o".into(),
            output.clone().into(),
        ]);
        run(&mut self.command(&job)?)?;
        read_text(&output)
    }

    /// Runs no pass, and keeps where in the source each instruction is.
    pub(crate) fn run_front_end(&self) -> Result<String> {
        let output = self.path("source.ll");
        let mut job = arguments::without(&self.job, |group| {
            arguments::names_output(group) || arguments::hides_source(group)
        });
        // Asking for remarks, even for none, has those places tracked without any debug information.
        let flags = [NO_PASSES, "-Rpass=^$", Product::Text.flag(), "-o"];
        job.args.extend(flags.map(OsString::from));
        job.args.push(output.clone().into());
        run(&mut self.command(&job)?)?;
        read_text(&output)
    }

    /// Runs no pass, and makes the IR that the optimiser would start from.
    pub(crate) fn stop_before_passes(
        &self,
        product: Product,
        keeps_names: bool,
    ) -> Result<PathBuf> {
        let output = self.path("unoptimised");
        let mut job = arguments::without(&self.job, |group| {
            arguments::names_output(group) || keeps_names && group[0] == "-discard-value-names"
        });
        let flags = [KEEP_USE_ORDER, NO_PASSES, product.flag(), "-o"];
        job.args.extend(flags.map(OsString::from));
        job.args.push(output.clone().into());
        run(&mut self.command(&job)?)?;
        Ok(output)
    }

    /// Has `job`, which has no input and no output, make `product` of IR. It returns what it made,
    /// and what it said in place of saying it.
    pub(crate) fn try_on(
        &self,
        job: Job,
        ir: &Path,
        product: Product,
    ) -> Result<(Result<PathBuf>, Vec<u8>)> {
        let file = self.path("tried");
        let command = match product.is_code() {
            true => self.generating(job, ir, product, &file),
            false => self.on_ir(job, &[NO_UNKNOWN_WARNINGS], ir, product, &file),
        };
        let output = process::spawn_tied(command?.stderr(Stdio::piped()))?.wait_with_output()?;
        let made = output.status.success().then_some(file);
        Ok((made.ok_or(Failed(output.status).into()), output.stderr))
    }

    /// Writes IR where the next step can read it.
    pub(crate) fn store(&self, ir: &str) -> Result<PathBuf> {
        let file = self.path("stored.ll");
        fs::write(&file, ir).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }

    /// Optimises in silence, as the first step has said what there is to say.
    pub(crate) fn optimise(&self, ir: &Path, product: Product, output: &Path) -> Result<()> {
        let mut job = arguments::without(&self.later, |group| {
            group[0].as_encoded_bytes().starts_with(b"-R")
        });
        // Each OpenMP unit carries the device library, as not every link of one can take it.
        if let Some(library) = self.job.value_of(LIBRARY_FLAG) {
            job.args
                .extend(["-mlink-bitcode-file".into(), library.into()]);
        }
        run(&mut self.on_ir(job, &["-w"], ir, product, output)?)
    }

    /// Makes the job's product of IR that needs no more optimising.
    pub(crate) fn emit(&self, ir: &Path) -> Result<()> {
        run(&mut self.emitting(ir, self.output())?)
    }

    /// The same, for a product that may not be the final one.
    pub(crate) fn draft(&self, ir: &Path) -> Result<Draft> {
        let file = self.path("draft");
        let mut command = self.emitting(ir, &file)?;
        let output = process::spawn_tied(command.stderr(Stdio::piped()))?.wait_with_output()?;
        if !output.status.success() {
            io::stderr().write_all(&output.stderr)?;
            return Err(Failed(output.status).into());
        }
        Ok(Draft {
            file,
            diagnostics: output.stderr,
        })
    }

    /// Makes the latest draft the job's product.
    pub(crate) fn accept(&self, draft: &Draft) -> Result<()> {
        io::stderr().write_all(&draft.diagnostics)?;
        let (contents, output) = (fs::read(&draft.file)?, self.output());
        match output == "-" {
            true => io::stdout()
                .write_all(&contents)
                .and_then(|()| io::stdout().flush()),
            false => fs::write(output, contents),
        }
        .with_context(|| format!("cannot write {}", output.display()))
    }

    pub(crate) fn output(&self) -> &Path {
        Path::new(self.job.value_of("-o").unwrap_or(OsStr::new("-")))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn emitting(&self, ir: &Path, output: &Path) -> Result<Command> {
        let later = self.later.clone();
        if !self.product.is_code() {
            // Bitcode for a link-time optimiser needs the few passes that even this level runs.
            return self.on_ir(
                later,
                &[NO_UNKNOWN_WARNINGS, "-O0"],
                ir,
                self.product,
                output,
            );
        }
        self.generating(later, ir, self.product, output)
    }

    fn generating(
        &self,
        later: Job,
        ir: &Path,
        product: Product,
        output: &Path,
    ) -> Result<Command> {
        let as_it_is = [NO_UNKNOWN_WARNINGS, NO_PASSES];
        if !self.is_for_device() || !arguments::fuses_freely(&self.job) {
            return self.on_ir(later, &as_it_is, ir, product, output);
        }
        // Read as IR, the unit would round differently from a plain build. So it is linked into an
        // empty source instead, which takes bitcode.
        let bitcode = self.path("linked.bc");
        run(&mut self.on_ir(
            later.clone(),
            &["-w", NO_PASSES, KEEP_USE_ORDER],
            ir,
            Product::Bitcode,
            &bitcode,
        )?)?;
        let mut job = arguments::without(&later, arguments::is_for_the_language);
        let flags = [
            "-ffp-contract=fast",
            "-Wno-empty-translation-unit",
            product.flag(),
            "-x",
            "c",
            "/dev/null",
        ];
        job.args
            .extend(as_it_is.iter().chain(&flags).map(OsString::from));
        job.args.extend([
            "-mlink-bitcode-file".into(),
            bitcode.into(),
            "-o".into(),
            output.into(),
        ]);
        self.command(&job)
    }

    fn is_for_device(&self) -> bool {
        let triple = self.job.text_of("-triple");
        triple.and_then(Vendor::of_triple).is_some()
    }

    /// The IR comes through standard input, so that no temporary name gets into the output.
    fn on_ir(
        &self,
        mut job: Job,
        flags: &[&str],
        ir: &Path,
        product: Product,
        output: &Path,
    ) -> Result<Command> {
        let input = [product.flag(), "-x", "ir", "-"];
        job.args
            .extend(flags.iter().chain(&input).map(OsString::from));
        job.args.extend(["-o".into(), output.into()]);
        let mut command = self.command(&job)?;
        command.stdin(File::open(ir)?);
        Ok(command)
    }

    fn command(&self, job: &Job) -> Result<Command> {
        Ok(job.command(&self.path("arguments"))?)
    }
}

pub(crate) fn read_text(file: &Path) -> Result<String> {
    // LLVM escapes every byte that is not ASCII, except in the comment that names the source.
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn run_alone(job: &Job) -> Result<()> {
    let folder = temporary_folder()?;
    run(&mut job.command(&folder.path().join("arguments"))?)
}

fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("gpu-pgo-").context("cannot create a folder for the device IR")
}

fn run(command: &mut Command) -> Result<()> {
    let status = process::spawn_tied(command)?.wait()?;
    ensure!(status.success(), Failed(status));
    Ok(())
}
