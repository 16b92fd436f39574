//! Learns the work-group size that NVIDIA's OpenCL chooses, which no query gives.

use super::Refusal;
use super::syntax::{Module, Variable};

const PROLOGUE: &str = ".entry prologue() { {
    .reg .b64 %clscope_sizes;
    .reg .b32 %clscope_size;
    .reg .pred %clscope_is_null;
    ld.param.u64 %clscope_sizes, [clscope_sizes];
    setp.eq.u64 %clscope_is_null, %clscope_sizes, 0;
    @%clscope_is_null bra $clscope_body;
    mov.u32 %clscope_size, %ntid.x;
    st.global.u32 [%clscope_sizes], %clscope_size;
    mov.u32 %clscope_size, %ntid.y;
    st.global.u32 [%clscope_sizes+4], %clscope_size;
    mov.u32 %clscope_size, %ntid.z;
    st.global.u32 [%clscope_sizes+8], %clscope_size;
    ret;
$clscope_body:
} }";

/// PTX for OpenCL, in which `kernel` takes one more buffer. It writes its work-group size there as
/// three `uint`s, and returns. The kernel's own code stays, as its registers limit that size.
pub fn group_size_probe(module: &Module, kernel: &str) -> Result<String, Refusal> {
    let prologue = Module::parse(PROLOGUE)?;
    let mut module = module.only(kernel)?;
    module.relocate(|_| None);
    for function in module.functions_mut().filter(|function| function.name == kernel) {
        function
            .parameters
            .push(Variable::new(".param .u64 .ptr .global .align 4", "clscope_sizes"));
        let statements = prologue.functions().flat_map(|it| it.body.iter().flatten()).cloned();
        function.body.as_mut().map(|body| body.splice(..0, statements));
    }
    Ok(module.to_string())
}
