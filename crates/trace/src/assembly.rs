//! The blob with all that it takes to assemble a program's PTX again. It can be found without
//! reading a log.

use crate::BlobId;

#[derive(Clone, Debug)]
pub struct AssemblyJob {
    pub binary: BlobId,
    pub architecture: String,
    /// The version that the program ran with.
    pub driver: String,
    /// The build's.
    pub options: String,
}

impl AssemblyJob {
    /// What the blob starts with.
    pub const MAGIC: &str = "clscope assembly\n";

    pub fn encode(&self) -> Vec<u8> {
        let Self { binary, architecture, driver, options } = self;
        let (magic, name, len) = (Self::MAGIC, binary.file_name(), binary.len);
        format!("{magic}{name}\n{len}\n{architecture}\n{driver}\n{options}").into()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let mut lines = text.strip_prefix(Self::MAGIC)?.splitn(5, '\n');
        Some(Self {
            binary: BlobId::parse(lines.next()?, lines.next()?)?,
            architecture: lines.next()?.into(),
            driver: lines.next()?.into(),
            options: lines.next()?.into(),
        })
    }
}
