//! A camera's file as a small, upright JPEG that holds nothing but the picture and its colours.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};

use crate::child;

/// The hidden command that runs [`serve`].
pub const COMMAND: &str = "shrink-picture";
pub const MEDIA_TYPE: &str = "image/jpeg";
/// In pixels.
pub const LONGEST_SIDE: u32 = 2048;
/// Decoded, this still fits the child's memory.
const MOST_MEGAPIXELS: u64 = 65;
/// In base64 this is still what models take as one image.
const LARGEST_JPEG: usize = 3_000_000;
const LARGEST_PROFILE: usize = 1 << 16;
/// The first that is small enough is taken.
const QUALITIES: [u8; 3] = [85, 60, 30];

/// From a file and the longest side wanted to a JPEG, or to why there is none. It blocks.
pub type Shrink = fn(&[u8], u32) -> Result<Vec<u8>, String>;

/// [`shrink`], where a broken file can harm nothing else.
pub fn shrink_in_child(file: &[u8], side: u32) -> Result<Vec<u8>, String> {
    format_of(file)?;
    child::run(&[COMMAND, &side.to_string()], file)
}

pub fn serve(side: u32) -> anyhow::Result<()> {
    child::serve(|file| shrink(file, side))
}

/// By its first bytes, whatever it is called.
fn format_of(file: &[u8]) -> Result<ImageFormat, String> {
    match image::guess_format(file) {
        Ok(format @ (ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::WebP)) => Ok(format),
        _ if file.get(4..8) == Some(&b"ftyp"[..]) => {
            Err("this is HEIC, AVIF or a video; save it as JPEG, or set the camera to Most Compatible".into())
        }
        _ => Err("this is not a JPEG, PNG or WebP picture; save it as one of those".into()),
    }
}

/// Of a JPEG that [`shrink`] made, from its header.
pub fn longest_side(jpeg: &[u8]) -> Option<u32> {
    let (width, height) =
        ImageReader::with_format(Cursor::new(jpeg), ImageFormat::Jpeg).into_dimensions().ok()?;
    Some(width.max(height))
}

/// It never enlarges.
pub fn shrink(file: &[u8], side: u32) -> Result<Vec<u8>, String> {
    let broken = |error| format!("the picture cannot be read: {error}");
    let reader = ImageReader::with_format(Cursor::new(file), format_of(file)?);
    let mut decoder = reader.into_decoder().map_err(broken)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MOST_MEGAPIXELS * 1_000_000 {
        return Err(format!("a picture has {MOST_MEGAPIXELS} megapixels at most; save it at a smaller size"));
    }
    let orientation = decoder.orientation().map_err(broken)?;
    // Phones use wider colours than sRGB, and leaves look dull without the profile that says so.
    let fits =
        |profile: &Vec<u8>| profile.get(16..20) == Some(&b"RGB "[..]) && profile.len() <= LARGEST_PROFILE;
    let profile = decoder.icc_profile().ok().flatten().filter(fits);
    let mut picture = DynamicImage::from_decoder(decoder).map_err(broken)?;
    if width.max(height) > side {
        picture = picture.thumbnail(side, side);
    }
    picture.apply_orientation(orientation);
    encode(&on_white(picture), profile).map_err(broken)
}

fn on_white(picture: DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let clear = picture.into_rgba8();
    RgbImage::from_fn(clear.width(), clear.height(), |x, y| {
        let [red, green, blue, cover] = clear.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|level| (255 - (255 - level) * cover / 255) as u8))
    })
}

fn encode(picture: &RgbImage, profile: Option<Vec<u8>>) -> ImageResult<Vec<u8>> {
    let mut jpeg = Vec::new();
    for quality in QUALITIES {
        jpeg.clear();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, quality);
        if let Some(profile) = profile.clone() {
            encoder.set_icc_profile(profile).map_err(image::ImageError::Unsupported)?;
        }
        encoder.encode_image(picture)?;
        if jpeg.len() <= LARGEST_JPEG {
            break;
        }
    }
    Ok(jpeg)
}

#[cfg(test)]
mod tests {
    use image::{Rgba, RgbaImage};

    use super::*;

    /// Red on the left and blue on the right, to be turned a quarter clockwise.
    fn from_a_phone() -> Vec<u8> {
        let picture = RgbImage::from_fn(128, 64, |x, _| Rgb(if x < 64 { [255, 0, 0] } else { [0, 0, 255] }));
        let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0GPS 52.52N";
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new(&mut file);
        encoder.set_exif_metadata(exif.to_vec()).unwrap();
        encoder.encode_image(&picture).unwrap();
        file
    }

    #[test]
    fn a_photo_is_turned_upright_made_smaller_and_loses_its_metadata() {
        let has_position = |file: &[u8]| file.windows(3).any(|bytes| bytes == b"GPS");
        let (file, small) = (from_a_phone(), shrink(&from_a_phone(), 32).unwrap());
        assert!(has_position(&file) && !has_position(&small));
        let picture = image::load_from_memory(&small).unwrap().into_rgb8();
        assert_eq!(picture.dimensions(), (16, 32));
        assert!(picture.get_pixel(8, 2)[0] > 200 && picture.get_pixel(8, 29)[2] > 200);
        assert_eq!(longest_side(&shrink(&file, LONGEST_SIDE).unwrap()), Some(128));
    }

    #[test]
    fn what_is_transparent_becomes_white() {
        let mut png = Cursor::new(Vec::new());
        RgbaImage::from_pixel(8, 8, Rgba([0; 4])).write_to(&mut png, ImageFormat::Png).unwrap();
        let picture = image::load_from_memory(&shrink(png.get_ref(), 256).unwrap()).unwrap().into_rgb8();
        assert!(picture.get_pixel(4, 4).0.iter().all(|level| *level > 250));
    }

    #[test]
    fn a_refusal_names_its_cause() {
        let mut huge = from_a_phone();
        let frame = huge.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
        huge[frame + 5..frame + 9].fill(0x7f);
        for (file, cause) in [
            (&b"<svg/>"[..], "not a JPEG"),
            (b"\0\0\0\x18ftypheic", "HEIC"),
            (b"\xff\xd8\xff\xe0 and no more", "cannot be read"),
            (&huge, "megapixels"),
        ] {
            let why = shrink(file, 256).unwrap_err();
            assert!(why.contains(cause), "{why}");
        }
    }
}
