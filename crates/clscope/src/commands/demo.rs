use super::{explain, run};
use crate::device_list::NO_DEVICE;
use crate::recording::Recording;
use crate::{output, reading, summarising};
use anyhow::{Context, ensure};
use clscope_driver::{Library, Session};
use std::time::Duration;

const SIDE: usize = 1024;
const FRAMES: usize = 6;

const BLUR: &str = "
kernel void blur(global const float *in, global float *out) {
    int x = get_global_id(0), y = get_global_id(1), last = get_global_size(0) - 1;
    float sum = 0;
    for (int dx = -5; dx <= 5; dx++)
        for (int dy = -5; dy <= 5; dy++)
            sum += in[clamp(y + dy, 0, last) * (last + 1) + clamp(x + dx, 0, last)] * (1 / 121.0);
    out[y * (last + 1) + x] = sum;
}";

const BRIGHTEN: &str = "
kernel void brighten(global float *image) {
    image[get_global_id(0) * get_global_size(1) + get_global_id(1)] *= 2;
}";

const CAPTURE_BUDGET: u64 = 64 << 20;

const LESSON: &str = "\
The demo filters six images, and does it badly on purpose. Now try your own program:
  clscope run -- ./app         where the time goes
  clscope explain -- ./app     which lines of the kernels are slow
  clscope sanitize -- ./app    bugs in the kernels
";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope demo\n  clscope demo --device cpu -o demo.trace")]
pub struct Args {
    #[command(flatten)]
    recording: Recording,
}

pub fn main(mut args: Args) -> anyhow::Result<u8> {
    let this = clscope_record::child::own_program()?;
    args.recording.capture.choose_automatically(&[], CAPTURE_BUDGET);
    run::record(&args.recording, &[this.into(), "demo-workload".into()], |path| {
        let trace = reading::open(path, Default::default())?;
        output::print_aside(format_args!("\n{}", summarising::brief(&trace, false, || ())?));
        let kernels = explain::of_demo(&trace)?;
        output::print_aside(format_args!(
            "{kernels}\n`clscope view {}` shows the timeline.\n{LESSON}",
            path.display()
        ));
        Ok(())
    })
}

pub fn workload() -> anyhow::Result<u8> {
    let devices = Library::open()?.devices()?;
    let device = devices
        .iter()
        .find(|device| device.info.r#type == "gpu")
        .or(devices.first())
        .context(NO_DEVICE)?;
    let session = Session::new(device)?;
    let (input, output) = (session.buffer(SIDE * SIDE)?, session.buffer(SIDE * SIDE)?);
    let blur = session.kernel(BLUR, c"blur")?;
    for frame in 1..=FRAMES {
        std::thread::sleep(Duration::from_millis(30));
        let mut pixels = vec![frame as f32; SIDE * SIDE];
        session.write(&input, 0, &pixels)?;
        let launch_blur = |local| session.launch(&blur, &[&input, &output], [SIDE; 2], local);
        let brighten = session.kernel(BRIGHTEN, c"brighten")?;
        launch_blur(Some([SIDE, 24])).or_else(|_| launch_blur(None))?;
        session.launch(&brighten, &[&output], [SIDE; 2], None)?;
        for (index, row) in pixels.chunks_mut(SIDE).enumerate() {
            session.read(&output, index * SIDE, row)?;
        }
        ensure!(
            pixels.iter().all(|pixel| (pixel - 2.0 * frame as f32).abs() < 1e-3),
            "{} computed a wrong image",
            device.info.name
        );
    }
    Ok(0)
}
