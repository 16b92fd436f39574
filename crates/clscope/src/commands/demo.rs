use super::run;
use crate::device_list::NO_DEVICE;
use crate::output;
use crate::recording::Recording;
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
            sum += in[clamp(y + dy, 0, last) * (last + 1) + clamp(x + dx, 0, last)];
    out[y * (last + 1) + x] = sum / 121;
}";

const BRIGHTEN: &str = "
kernel void brighten(global float *image) {
    image[get_global_id(1) * get_global_size(0) + get_global_id(0)] *= 2;
}";

const LESSON: &str = "
The demo filters six frames, badly on purpose. Now try `clscope run -- ./your-program`.
";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope demo\n  clscope demo --device cpu -o demo.trace")]
pub struct Args {
    #[command(flatten)]
    recording: Recording,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let this = clscope_record::child::own_program()?;
    let status = run::record(&args.recording, &[this.into(), "demo-workload".into()], false)?;
    if status == 0 {
        output::print_aside(LESSON);
    }
    Ok(status)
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
