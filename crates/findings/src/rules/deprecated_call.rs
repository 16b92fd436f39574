//! A function is deprecated for a platform whose version is at least the one that deprecated it.

use super::prelude::*;
use clscope_api::Version;
use clscope_model::Platform;

pub const SPEC: Spec = Spec {
    name: "deprecated-call",
    finds: "Functions that the platform's version of OpenCL has deprecated",
    needs: Needs::Nothing,
    uses_times: false,
    new: on_calls::<DeprecatedCall>,
};

#[derive(Default)]
struct DeprecatedCall(Tallies<usize, Version>);

impl Rule for DeprecatedCall {
    fn wants(&self, function: &Known) -> bool {
        function.row.is_some_and(|row| row.origin.deprecated.is_some())
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let version = |platform: &Platform| Version::parse(platform.version.as_ref()?);
        let (catalog, device) =
            (process_view.catalog(), process_view.device(process_view.model.device_of(event.call)));
        let oldest = || catalog.platforms.iter().map(version).min().flatten();
        let own =
            device.and_then(|device| catalog.platform_of(device)).map_or_else(oldest, version);
        let since = event.call.known.row.and_then(|row| row.origin.deprecated);
        if let Some(own) = own.filter(|&own| Some(own) >= since) {
            self.0.count_with(event.site.function, || (Tally::at(event.site), own));
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|function, tally, own| {
            let row = process_view.functions[function].row?;
            let since = row.origin.deprecated?;
            let message = format!(
                "{} is deprecated since OpenCL {since}, and the platform has {own}",
                row.name
            );
            let fix = match successor(row.id) {
                Some(successor) => format!(
                    "Use {successor}, unless the program must run on platforms before {since}"
                ),
                None => "Remove the call. OpenCL has no replacement for it".into(),
            };
            Some(tally.draft(Severity::Note, message, fix))
        })
    }
}

fn successor(function: Id) -> Option<&'static str> {
    let successor = match function {
        Id::clCreateCommandQueue | Id::clSetCommandQueueProperty => {
            Id::clCreateCommandQueueWithProperties
        }
        Id::clCreateImage2D | Id::clCreateImage3D => Id::clCreateImage,
        Id::clCreateSampler => Id::clCreateSamplerWithProperties,
        Id::clUnloadCompiler => Id::clUnloadPlatformCompiler,
        Id::clEnqueueTask => Id::clEnqueueNDRangeKernel,
        Id::clEnqueueMarker => Id::clEnqueueMarkerWithWaitList,
        Id::clEnqueueWaitForEvents | Id::clEnqueueBarrier => Id::clEnqueueBarrierWithWaitList,
        Id::clGetExtensionFunctionAddress => Id::clGetExtensionFunctionAddressForPlatform,
        Id::clCreateFromGLTexture2D | Id::clCreateFromGLTexture3D => Id::clCreateFromGLTexture,
        Id::clGetKernelSubGroupInfoKHR => Id::clGetKernelSubGroupInfo,
        _ => return None,
    };
    Some(successor.function().name)
}
