//! Holds the table against the installed OpenCL headers.

use clscope_api::{
    Class, DISPATCH_ENTRIES, FUNCTIONS, Function, Len, Returns, Role, Scalar, Version,
};
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

const INCLUDES: &str =
    "#define CL_TARGET_OPENCL_VERSION 300\n#include <stddef.h>\n#include <CL/cl_icd.h>\n";

fn compile(code: &str, mode: &str) -> String {
    let mut compiler = Command::new("cc");
    compiler
        .args([mode, "-P", "-w", "-x", "c", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = compiler.spawn().unwrap();
    child.stdin.take().unwrap().write_all(format!("{INCLUDES}{code}").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

struct Prototype {
    name: String,
    returns: String,
    params: Vec<String>,
}

fn prototype(declaration: &str) -> Option<Prototype> {
    let (head, rest) = declaration.trim().strip_prefix("extern ")?.split_once('(')?;
    let (returns, name) =
        head.trim().split_at(head.trim().rfind(|c: char| !c.is_alphanumeric() && c != '_')? + 1);
    name.strip_prefix("cl").filter(|rest| rest.starts_with(char::is_uppercase))?;
    let (mut params, mut depth) = (vec![String::new()], 0);
    for c in rest.chars() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        match (c, depth) {
            (_, -1) => break,
            (',', 0) => params.push(String::new()),
            _ => params.last_mut()?.push(c),
        }
    }
    params.retain(|param| param.trim() != "void");
    Some(Prototype { name: name.into(), returns: returns.trim().into(), params })
}

/// The C conditions under which `role` fits a parameter called `name`.
fn conditions(name: &str, role: Role, by_reference: bool) -> String {
    let pointee =
        |width: usize| format!("__builtin_classify_type({name}) == 5 && sizeof *{name} == {width}");
    match role {
        Role::Value(Scalar::Address) => format!("sizeof {name} == 8"),
        Role::Value(_) | Role::Blocking if by_reference => "0".into(),
        Role::Value(scalar) => format!("sizeof {name} == {}", scalar.width()),
        Role::Blocking => format!("sizeof {name} == 4"),
        // A `cl_buffer_region` is passed as `void *`.
        Role::In(_, Len::Fixed(2)) if name == "buffer_create_info" => pointee(1),
        Role::In(scalar, _) | Role::Out(scalar, _) => pointee(scalar.width()),
        Role::StatusOut => pointee(4),
        Role::ImageDescription => pointee(72),
        Role::WaitList(_)
        | Role::EventOut
        | Role::Properties
        | Role::Texts(_)
        | Role::Source(..)
        | Role::Binaries(..) => pointee(8),
        Role::Color | Role::Text | Role::Bytes(_) | Role::Answer(..) | Role::Il(_) => pointee(1),
    }
}

#[test]
fn every_declared_function_has_a_row_that_fits_it() {
    let declared: Vec<_> = compile("", "-E").split([';', '}']).filter_map(prototype).collect();
    assert!(declared.len() > 180, "only {} prototypes were found", declared.len());
    let mut checks = String::new();
    for Prototype { name, returns, params } in declared {
        let row = Function::named(&name)
            .find(|row| row.params.len() == params.len() && row.class != Class::Opaque);
        let row =
            row.unwrap_or_else(|| panic!("no row for {name} with {} parameters", params.len()));
        let returned = match row.returns {
            Returns::Status => format!("__builtin_types_compatible_p({returns}, cl_int)"),
            Returns::Nothing => format!("__builtin_types_compatible_p({returns}, void)"),
            Returns::Value(_) => format!("sizeof({returns}) == 8"),
        };
        writeln!(
            checks,
            "void check_{name}({}) {{ _Static_assert({returned}, \"{name}\");",
            params.join(",")
        )
        .unwrap();
        for (declaration, param) in params.iter().zip(row.params) {
            // The headers' own names, as a few differ from the registry's.
            let before_arguments = declaration.split([')', '[']).next().unwrap().trim();
            let variable =
                before_arguments.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            let condition = conditions(variable, param.role, declaration.contains('*'));
            writeln!(checks, "_Static_assert({condition}, \"{name}: {}\");", param.name.as_str())
                .unwrap();
        }
        checks += "}\n";
    }
    compile(&checks, "-fsyntax-only");
}

#[test]
fn the_first_rows_are_the_dispatch_table() {
    let known = FUNCTIONS[..DISPATCH_ENTRIES]
        .iter()
        .filter(|row| row.origin.since <= Some(Version::new(3, 0, 0)));
    let check = |row: &Function| {
        format!(
            "_Static_assert(offsetof(cl_icd_dispatch, {0}) == 8 * {1}, \"{0}\");\n",
            row.name, row.id as usize
        )
    };
    let checks: Vec<_> = known.map(check).collect();
    assert_eq!(checks.len(), 149);
    compile(&checks.concat(), "-fsyntax-only");
}

#[test]
fn roles_refer_to_parameters_of_the_right_kind() {
    for function in &FUNCTIONS {
        let role = |position: u8| function.params[position as usize].role;
        let is_count = |position| matches!(role(position), Role::Value(Scalar::U32 | Scalar::U64));
        for param in function.params {
            let fits = match param.role {
                Role::In(_, Len::Count(count)) | Role::Out(_, Len::Count(count)) => is_count(count),
                Role::WaitList(count)
                | Role::Texts(count)
                | Role::Bytes(count)
                | Role::Il(count) => is_count(count),
                Role::Out(_, Len::Filled(capacity, count)) => {
                    is_count(capacity) && role(count) == Role::Out(Scalar::U32, Len::Fixed(1))
                }
                Role::Answer(capacity, size) => {
                    is_count(capacity) && role(size) == Role::Out(Scalar::U64, Len::Fixed(1))
                }
                Role::Source(count, lengths) | Role::Binaries(count, lengths) => {
                    role(lengths) == Role::In(Scalar::U64, Len::Count(count))
                }
                _ => true,
            };
            assert!(fits, "{}: {}", function.name, param.name.as_str());
        }
    }
}

#[test]
fn a_signature_is_chosen_by_its_extensions_version() {
    let arity =
        |version| Function::find("clCommandCopyBufferKHR", |_| version).unwrap().params.len();
    assert_eq!(
        [
            Some(Version::new(0, 9, 4)),
            Some(Version::new(0, 9, 5)),
            Some(Version::new(1, 0, 0)),
            None
        ]
        .map(arity),
        [11, 12, 12, 0]
    );
}
