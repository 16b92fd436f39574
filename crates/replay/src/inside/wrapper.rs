//! Instruments a program without reading it.
//!
//! The program gains a kernel that reads the clock, calls the original, and reads it again. Its
//! parameters are those that the driver reports, after the preprocessor. So no macro, comment,
//! attribute or early return can mislead it, and the original is still there for its other callers.

use super::probe::Probe;
use clscope_api::cl;
use clscope_api::source::is_word_char;
use clscope_driver::Parameter;
use std::collections::BTreeSet;

pub const KERNEL: &str = "clscope_inside";

pub struct Wrapper<'a> {
    pub probe: &'a Probe,
    pub source: &'a str,
    pub kernel: &'a str,
    pub parameters: &'a [Parameter],
    pub required_size: Option<&'a [u64]>,
    /// The kernel declares `local` variables.
    pub has_locals: bool,
    pub slots: u64,
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word_char)
}

/// A parameter's declaration, and the argument that passes it on.
fn declare(parameter: &Parameter, name: &str) -> (String, String) {
    let space = match parameter.address {
        cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => "__global",
        cl::CL_KERNEL_ARG_ADDRESS_LOCAL => "__local",
        cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => "__constant",
        _ => "",
    };
    let access = match parameter.access {
        cl::CL_KERNEL_ARG_ACCESS_READ_ONLY => "__read_only ",
        cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY => "__write_only ",
        cl::CL_KERNEL_ARG_ACCESS_READ_WRITE => "__read_write ",
        _ => "",
    };
    let given = parameter.type_name.trim();
    let Some(pointee) = given.strip_suffix('*') else {
        // An image's name may come with its access, which cannot be said twice.
        let bare = given.rsplit(' ').next().filter(|_| !access.is_empty()).unwrap_or(given);
        return (format!("{access}{bare} {name}"), name.into());
    };
    let has = |bit, word| if parameter.is(bit) { word } else { "" };
    // A driver calls all that is in constant memory const, whether or not the kernel does.
    let constant = if space == "__constant" { "" } else { has(Parameter::CONST, " const") };
    let volatile = has(Parameter::VOLATILE, " volatile");
    let restrict = has(Parameter::RESTRICT, "restrict ");
    // An array or an unnamed struct cannot be spelled. The widest type keeps any alignment.
    let (pointee, argument) = match pointee.split_whitespace().all(is_name) {
        true => (pointee.trim(), name.into()),
        false => ("long16", format!("({space} void *){name}")),
    };
    (format!("{space}{constant}{volatile} {pointee} *{restrict}{name}"), argument)
}

impl Wrapper<'_> {
    /// PoCL takes for a kernel's own the `local` variables whose symbols start with its name and a
    /// dot, and shares all others between threads. So the original gets a symbol that starts so.
    /// The macro catches its first declaration, however that is spelled, and then undefines itself.
    fn renaming(&self) -> String {
        let name = self.kernel;
        format!(
            "#pragma push_macro(\"{name}\")\n\
             #define {name}(...) {name}(__VA_ARGS__) __asm__(\"{KERNEL}.original\") \
             __attribute__((always_inline)); \
             __kernel void {name}(__VA_ARGS__) _Pragma(\"pop_macro(\\\"{name}\\\")\")\n"
        )
    }

    pub fn text(&self) -> String {
        let Self { probe, kernel, slots, .. } = *self;
        let (mut declarations, mut arguments, mut words) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, parameter) in self.parameters.iter().enumerate() {
            // Differences in the output are told by these names.
            let name = match &parameter.name {
                name if is_name(name) && name != kernel => name.clone(),
                _ => format!("clscope_{index}"),
            };
            let (declaration, argument) = declare(parameter, &name);
            let own = parameter.type_name.split(|c| !is_word_char(c)).chain([&*name]);
            let is_identifier = |word: &&str| word.starts_with(|c: char| !c.is_ascii_digit());
            words.extend(own.filter(is_identifier).map(|word| format!("#undef {word}\n")));
            declarations.push(format!("    {declaration},\n"));
            arguments.push(argument);
        }
        let attribute = self.required_size.map_or(String::new(), |sizes| {
            let [x, y, z] = std::array::from_fn(|axis| sizes.get(axis).unwrap_or(&1));
            format!("__attribute__((reqd_work_group_size({x}, {y}, {z}))) ")
        });
        let is_renamed = self.has_locals && probe.finds_locals_by_name;
        let renaming = if is_renamed { self.renaming() } else { String::new() };
        // The helpers come first, where the program's macros cannot reach them.
        format!(
            "#define CLSCOPE_SLOTS {slots}UL\n{record}\n{probe}\n{renaming}#line 1\n{source}\n\n\
             #line 1 \"<inside>\"\n{undefine}\
             __kernel __attribute__((flatten)) {attribute}void {KERNEL}(\n{declarations}    __global void *clscope_out) {{\n  \
             clscope_word clscope_start = clscope_begin();\n  {kernel}({arguments});\n  \
             clscope_finish(clscope_out, clscope_start);\n}}\n",
            record = include_str!("record.cl"),
            probe = probe.code,
            // A driver stops reading at a zero.
            source = self.source.split('\0').next().unwrap_or("").trim_start_matches('\u{feff}'),
            undefine = String::from_iter(words),
            declarations = declarations.concat(),
            arguments = arguments.join(", "),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use std::process::{Command, Stdio};

    fn parameter(name: &str, type_name: &str, address: u32, qualifiers: u64) -> Parameter {
        let (name, type_name) = (name.into(), type_name.into());
        Parameter { name, type_name, address, access: cl::CL_KERNEL_ARG_ACCESS_NONE, qualifiers }
    }

    /// The other probes are built by their drivers, in the end-to-end tests.
    #[test]
    fn nvidias_probe_compiles_to_ptx_that_reads_the_timer_around_the_kernel() {
        let parameters = [
            parameter("k", "float*", cl::CL_KERNEL_ARG_ADDRESS_GLOBAL, Parameter::RESTRICT),
            parameter("rows", "__local float[4]*", cl::CL_KERNEL_ARG_ADDRESS_LOCAL, 0),
        ];
        let wrapper = Wrapper {
            probe: &super::super::probe::NVIDIA,
            source: "kernel void k(global float *restrict k, local float (*rows)[4]) { *k *= **rows; }",
            kernel: "k",
            parameters: &parameters,
            required_size: Some(&[64]),
            has_locals: false,
            slots: 1 << 20,
        };
        // PoCL brings one, whose name has its version.
        let names = (14..40).map(|version| format!("clang-{version}")).chain(["clang".into()]);
        let mut found = names.filter(|name| Command::new(name).arg("--version").output().is_ok());
        let mut clang = Command::new(found.next().expect("clang is missing: run scripts/test"));
        clang.args("-x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -O2 -S -o - -".split(' '));
        let mut clang = clang.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        clang.stdin.take().unwrap().write_all(wrapper.text().as_bytes()).unwrap();
        let ptx = String::from_utf8(clang.wait_with_output().unwrap().stdout).unwrap();
        let entry = ptx.split_once(&format!(".entry {KERNEL}")).expect(&ptx).1;
        let marks = ["%globaltimer;", "st.global.f32", "%smid;"];
        let found = entry.lines().filter_map(|line| marks.iter().position(|it| line.contains(it)));
        assert_eq!(found.collect::<Vec<_>>(), [0, 1, 0, 2], "{entry}");
    }
}
