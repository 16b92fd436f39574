//! Writes `crates/api/src/generated` from the registry, so that building never needs it.

use anyhow::{Context, Result};
use roxmltree::{Document, Node};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

const HEADER: &str = "// Written by `cargo xtask generate` from the Khronos OpenCL API registry \
                      (Apache-2.0). Do not edit.\n\n";

/// The variants of `clscope_api::Bits`, and the registry's bit field for each.
const BIT_FIELDS: [(&str, &str); 10] = [
    ("AffinityDomain", "cl_device_affinity_domain"),
    ("DeviceType", "cl_device_type"),
    ("Execution", "cl_device_exec_capabilities"),
    ("FloatingPoint", "cl_device_fp_config"),
    ("Map", "cl_map_flags"),
    ("Memory", "cl_mem_flags"),
    ("Migration", "cl_mem_migration_flags"),
    ("Queue", "cl_command_queue_properties"),
    ("Svm", "cl_device_svm_capabilities"),
    ("SvmCapabilities", "cl_svm_capabilities_khr"),
];

/// The table of names that a group of the registry belongs in, and the type of its values.
fn table_of(group: &str) -> Option<(String, &'static str)> {
    match group {
        _ if group.starts_with("ErrorCodes") => Some(("STATUSES".into(), "i32")),
        "clCommandExecutionStatus" => Some(("EXECUTION_STATUSES".into(), "i32")),
        "cl_platform_info" | "cl_device_info" => Some(("SYMBOLS".into(), "u32")),
        _ if group.starts_with("enums.") => Some(("SYMBOLS".into(), "u32")),
        _ if BIT_FIELDS.iter().any(|(_, field)| *field == group) => {
            Some((group.to_uppercase(), "u64"))
        }
        _ => None,
    }
}

fn value_of(node: Node) -> Option<i64> {
    if let Some(bit) = node.attribute("bitpos") {
        return Some(1 << bit.parse::<u32>().ok()?);
    }
    let text = node.attribute("value")?;
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn literal(value: i64, rust_type: &str) -> String {
    if rust_type == "i32" { value.to_string() } else { format!("{value:#X}") }
}

fn bits() -> String {
    let variants = BIT_FIELDS.map(|(variant, _)| format!("    {variant},\n")).concat();
    let arm = |(variant, field): (_, &str)| {
        format!("        Bits::{variant} => {},\n", field.to_uppercase())
    };
    format!(
        "/// A family of flag bits.\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n\
         pub enum Bits {{\n{variants}}}\n\
         pub fn of_bits(bits: Bits) -> &'static [(u64, &'static str)] {{\n    \
         match bits {{\n{}    }}\n}}\n",
        BIT_FIELDS.map(arm).concat()
    )
}

pub fn run(registry: &Path) -> Result<()> {
    let text = fs::read_to_string(registry)
        .with_context(|| format!("cannot read {}", registry.display()))?;
    let document = Document::parse(&text)?;
    let mut constants = String::from(HEADER);
    let mut tables = BTreeMap::<_, BTreeMap<i64, &str>>::new();
    for group in document.root_element().children().filter(|node| node.has_tag_name("enums")) {
        let Some((table, rust_type)) = group.attribute("name").and_then(table_of) else {
            continue;
        };
        let names = tables.entry((table, rust_type)).or_default();
        for node in group.children().filter(|node| node.has_tag_name("enum")) {
            let (Some(name), Some(value)) = (node.attribute("name"), value_of(node)) else {
                continue;
            };
            writeln!(constants, "pub const {name}: {rust_type} = {};", literal(value, rust_type))?;
            if rust_type != "u64" || value.count_ones() == 1 {
                // Of several names for a value, the core one is the shortest: it has no suffix.
                let known = names.entry(value).or_insert(name);
                if name.len() < known.len() {
                    *known = name;
                }
            }
        }
    }
    let mut names = String::from(HEADER) + &bits();
    for ((table, rust_type), entries) in tables {
        writeln!(names, "pub const {table}: &[({rust_type}, &str)] = &[")?;
        for (value, name) in entries {
            writeln!(names, "    ({}, {name:?}),", literal(value, rust_type))?;
        }
        writeln!(names, "];")?;
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/api/src/generated");
    fs::write(folder.join("constants.rs"), constants)?;
    fs::write(folder.join("names.rs"), names)?;
    Ok(())
}
