//! The name of every parameter in the table. A row with a name that is not here does not compile.

macro_rules! params {
    ($($name:ident)*) => {
        /// A parameter, by the name that the specification gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        #[repr(u16)]
        pub enum Param { $($name,)* }

        impl Param {
            pub const COUNT: usize = [$(Self::$name),*].len();

            pub const fn as_str(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }
        }
    };
}

params! {
    accelerator accelerator_type adapter_type addressing_mode advice alignment arg_index arg_size
    arg_value args args_mem_loc array_region assembly automatic binaries binary_status blocking
    blocking_copy blocking_map blocking_read blocking_write buffer buffer_create_info
    buffer_create_type buffer_offset buffer_origin buffer_row_pitch buffer_size buffer_slice_pitch
    bufobj bus_addresses cb cb_args clock_mode clock_ratios command command_buffer
    command_exec_callback_type command_name command_queue comment comparison_mode config_param
    config_types configs configuration content_size_buffer context count d3d10_formats d3d11_formats
    d3d_device_set d3d_device_source d3d_object descriptor descriptor_size desired_capabilities
    device device_list device_timestamp device_type devices dispatch_data display dst_buffer
    dst_image dst_offset dst_origin dst_ptr dst_row_pitch dst_slice_pitch dx9_device_set
    dx9_device_source dx9_formats dx9_object egldisplay eglimage enable errcode_ret errstr event
    event_list event_wait_list execution_status expected_data fd file file_name file_offset
    fill_color filter_mode flags func_name function_id gl_formats gl_object_name gl_object_type
    global_offsets global_sizes global_work_offset global_work_size handle_ptr handle_size
    handle_size_ret handle_type handles handles_ret header_include_names host_origin host_ptr
    host_row_pitch host_slice_pitch host_timestamp il image image_depth image_desc image_format
    image_formats image_height image_row_pitch image_slice_pitch image_type image_width in_device
    in_kernel input_headers input_programs input_row_pitch input_slice_pitch input_value
    input_value_size kernel kernel_name kernel_names kernels length lengths local_sizes
    local_work_size map_flags mapped_ptr media_adapter media_adapter_set media_adapter_type
    media_adapters mem_list mem_objects memobj memory mip_region miplevel mipmap_filter_mode
    mutable_config mutable_handle normalized_coords num_args num_configs num_devices num_devices_ret
    num_entries num_events num_events_in_list num_events_in_wait_list num_global_offsets
    num_global_sizes num_handles num_image_formats num_input_headers num_input_programs num_kernels
    num_kernels_ret num_local_sizes num_media_adapters num_mem_objects num_objects num_platforms
    num_queues num_sema_objects num_surface_formats num_svm_pointers num_sync_points_in_wait_list
    num_texture_formats offset offsets old_properties options origin out_devices param_name
    param_value param_value_size param_value_size_ret pattern pattern_size perf_counter
    perf_counters perf_hint pfn_free_func pfn_notify pipe pipe_max_packets pipe_packet_size
    pipe_symbol plane platform platforms private_info program properties ptr queues recording region
    reimport_props renderbuffer required_capabilities resource row_pitch sampler sampler_properties
    sema_object sema_objects sema_payload_list sema_props sharedHandle size sizes slice_pitch
    source_kernel spec_id spec_size spec_value src_buffer src_image src_offset src_origin src_ptr
    src_row_pitch src_slice_pitch strings subresource suggested_local_work_size
    suggested_svm_type_index surface surface_info svm_pointer svm_pointers svm_ptr svm_type_index
    sync sync_point sync_point_wait_list target texture thread_trace tracing_handle user_data
    user_func va_api_formats value values variable_name variable_size work_dim work_group_count
}
