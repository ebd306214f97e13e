"""pgkeeper import and pgkeeper export."""
